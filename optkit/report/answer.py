"""Answer: what an explanation, a sweep and a comparison share. Each prints, and saves as any kind of file."""

from abc import ABC, abstractmethod
from html import escape
from typing import Any

from optkit.core.files import PathLike
from optkit.report.terminal import as_text
from optkit.report.view import View


class Answer(ABC):
    @abstractmethod
    def view(self) -> View:
        """What people are shown."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""

    def save(self, path: PathLike) -> None:
        """Write a .xlsx, .html, .csv, .json, .png or .svg file."""
        from optkit.report.saving import save

        save(path, self.view(), self.to_dict)

    def __repr__(self) -> str:
        return as_text(self.view())

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"
