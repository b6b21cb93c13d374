import json
from pathlib import Path
from typing import NamedTuple

import pytest

from optkit.cli import main

PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture
def public_data():
    """The folder of published benchmark files, which is not part of the project."""
    if not PUBLIC_DATA.is_dir():
        pytest.skip("the public benchmark files are not beside this checkout")
    return PUBLIC_DATA


class Run(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capfd):
    """Run the command in this process: cli("solve", "diet", "--json").json"""

    def run(*words):
        try:
            code = main([str(word) for word in words])
        except SystemExit as stop:
            code = stop.code
        return Run(code, *capfd.readouterr())

    return run
