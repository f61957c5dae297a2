import runpy
import subprocess
import sys
from pathlib import Path

CALLER = Path(__file__).with_name("typed_caller.py")


def test_a_typed_caller_passes_the_checker_and_runs():
    command = [sys.executable, "-m", "mypy", "--strict", CALLER]
    checked = subprocess.run(command, cwd=CALLER.parents[2], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout + checked.stderr
    runpy.run_path(str(CALLER))
