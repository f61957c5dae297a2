"""The thread count, and a report of how the library was built."""

import contextlib
import os
import platform
import sys

import numpy as np

from ridgeloss import _core
from ridgeloss._inputs.arrays import as_integer


def get_num_threads() -> int:
    """Return the most threads that one call may use."""
    return _core.get_num_threads()


def set_num_threads(n: int) -> None:
    """Let each later call use up to `n` threads. Results do not depend on it."""
    n = as_integer("n", n)
    if n < 1:
        raise ValueError(f"n must be at least 1 thread, not {n}")
    _core.set_num_threads(min(n, sys.maxsize))


def show_config() -> None:
    """Print the versions, the instruction set in use and the thread count."""
    print(f"ridgeloss        {_core.version}")
    print(f"instruction set  {_core.instruction_set}")
    print(f"threads          {get_num_threads()}")
    print(f"compiler         {_core.compiler}")
    print(f"platform         {platform.platform()}")
    print(f"Python           {platform.python_version()}")
    print(f"NumPy            {np.__version__}")


def _default_threads() -> int:
    cpus = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    for variable in ("RIDGELOSS_NUM_THREADS", "OMP_NUM_THREADS"):
        # OpenMP's is a list, by depth of nesting. It is not ours to refuse.
        text = os.environ.get(variable, "").partition(",")[0].strip()
        if text.isdecimal() and int(text) >= 1:
            return min(cpus, int(text))
        if text and variable == "RIDGELOSS_NUM_THREADS":
            raise ValueError(f"{variable} must be a whole number of at least 1, not {text!r}")
    return cpus


set_num_threads(_default_threads())

with contextlib.suppress(ImportError):
    from threadpoolctl import LibController, register

    class _Controller(LibController):  # type: ignore[misc]
        """Built for any library named _core, SciPy's too, before the marker tells them apart."""

        user_api = internal_api = "ridgeloss"
        filename_prefixes = ("_core",)
        check_symbols = ("ridgeloss_marker",)
        get_num_threads = staticmethod(get_num_threads)

        def set_num_threads(self, num_threads: int) -> None:
            # A limit for all libraries reaches us too, and some take 0 or -1 for "no limit".
            if num_threads >= 1:
                set_num_threads(int(min(num_threads, sys.maxsize)))

        def get_version(self) -> str:
            return _core.version

    register(_Controller)
