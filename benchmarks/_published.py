"""Folders of public model files, and the two ways that the lp and mip topics solve them."""

import csv
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple


class Published(NamedTuple):
    path: Path
    status: str
    objective: float | None

    @property
    def name(self) -> str:
        return f"{self.path.parent.name}/{self.path.name.partition('.mps')[0]}"


def published(folders: Iterable[Path]) -> list[Published]:
    """The files that each folder's expected.csv lists, with its columns file, status and objective."""
    return [
        Published(folder / row["file"], row["status"], float(row["objective"]) if row["objective"] else None)
        for folder in folders
        for row in csv.DictReader((folder / "expected.csv").read_text().splitlines())
    ]


def agrees(file: Published, answer: dict[str, Any], tolerance: float) -> bool:
    """Whether a finished solve gave the published answer."""
    if file.objective is None or answer["objective"] is None:
        return answer["status"] == file.status
    return abs(answer["objective"] - file.objective) <= tolerance * max(1, abs(file.objective))


def with_highs(path: Path, seconds: float) -> Callable[[], dict[str, Any]]:
    import highspy

    highs = highspy.Highs()
    highs.silent()
    highs.readModel(str(path))
    highs.setOptionValue("time_limit", seconds)

    def work() -> dict[str, Any]:
        highs.clearSolver()
        highs.run()
        info = highs.getInfo()
        objective = info.objective_function_value if info.primal_solution_status == 2 else None
        return {"status": highs.getModelStatus().name[1:].lower(), "objective": objective}

    return work


def with_optkit(path: Path, seconds: float, gap: float | None = None) -> Callable[[], dict[str, Any]]:
    import highspy  # noqa: F401  (as for the peer, its import is not timed; any other solver's is)

    import optkit as ok

    model = ok.read(path)

    def work() -> dict[str, Any]:
        model.memory.clear()
        result = model.solve(time_limit=seconds, gap=gap)
        objective = result.objective if result.status in ("optimal", "feasible") else None
        return {
            "status": result.status,
            "objective": objective,
            "solver": result.solver,
            "verified": result.verified,
        }

    return work
