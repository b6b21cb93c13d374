"""Commands that end early: by Ctrl-C, or on a full disk."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
import optkit as ok

def build(limit=1):
    if limit == 3:
        raise KeyboardInterrupt
    m = ok.Model()
    m.maximize(2 * m.var("x", ub=limit))
    return m
"""


@pytest.fixture
def script(tmp_path):
    (tmp_path / "model.py").write_text(SCRIPT)
    return tmp_path / "model.py"


def test_an_interrupted_sweep_keeps_its_points(cli, script):
    run = cli("sweep", script, "--vary", "limit=1,2,3,4", "--json")
    assert (run.code, run.json["interrupted"]) == (130, True)
    assert [point["objective"] for point in run.json["points"]] == [2, 4]


def test_a_sweep_with_no_points_leaves_the_old_file(cli, script, tmp_path):
    (tmp_path / "old.csv").write_text("old")
    assert cli("sweep", script, "--vary", "limit=3,4", "--out", tmp_path / "old.csv").code == 130
    assert (tmp_path / "old.csv").read_text() == "old"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no device that is always full")
def test_a_full_disk_behind_standard_output_is_one_line(script):
    with open("/dev/full", "w") as full:
        command = [sys.executable, "-m", "optkit", "solve", script]
        run = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True, timeout=120)
    assert (run.returncode, run.stderr) == (2, "optkit: [Errno 28] No space left on device\n")
