import os
import subprocess
import sys
import textwrap

import pytest

import ridgeloss


def pytest_addoption(parser):
    parser.addoption("--seeds", metavar="N or A:B", help="the seeds for test_sweep.py")


@pytest.fixture(autouse=True)
def _restore_threads():
    threads = ridgeloss.get_num_threads()
    yield
    ridgeloss.set_num_threads(threads)


@pytest.fixture
def run_python(tmp_path):
    """Runs code in a new interpreter, which must end with `status`, and returns its output."""

    def run(code, status=0, **environment):
        inherited = {k: v for k, v in os.environ.items() if not k.endswith("_NUM_THREADS")}
        script = tmp_path / "script.py"
        script.write_text(textwrap.dedent(code), encoding="utf-8")
        done = subprocess.run(
            [sys.executable, script],
            env=inherited | environment,
            cwd=tmp_path,
            capture_output=True,
            text=True,
            timeout=240,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return (done.stderr if status else done.stdout).strip()

    return run
