"""Every example in the docs runs. A block with title="NAME" is a file for the blocks after it."""

import re
import shlex
import sys
from pathlib import Path
from types import ModuleType

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module, text = ModuleType("__main__"), page.read_text(encoding="utf-8")
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    for block in BLOCK.finditer(text):
        language, title, code = block.groups()
        if title:
            (tmp_path / title).parent.mkdir(exist_ok=True)
            (tmp_path / title).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(compile("\n" * text.count("\n", 0, block.start(3)) + code, str(page), "exec"), vars(module))
        elif language == "sh":
            for line in code.replace("\\\n", " ").splitlines():
                if line.startswith("optkit "):
                    run = cli(*shlex.split(line, comments=True)[1:])
                    assert run.code == 0, f"{line}\n{run.out}{run.err}"
    for link in re.findall(r"\]\((?!http)([^)#]+)", BLOCK.sub("", text)):
        assert (page.parent / link).exists(), f"{page.name} links to {link}"
