"""The pool in real programs."""

import os
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
from threadpoolctl import threadpool_limits

import ridgeloss
from reference import random_problem

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses fork, /proc or rlimits")

SETUP = """
        import os, signal, threading, time
        import numpy as np
        import ridgeloss
        ridgeloss.set_num_threads(3)
        X = np.random.default_rng(0).normal(size=(100_000, 10))
        w = np.ones(10)
        objective = ridgeloss.RidgeObjective(X, X[:, 0], 0.1)

        def compute_for_ever():
            while True:
                objective(w)
"""


def test_set_num_threads():
    ridgeloss.set_num_threads(1000)
    assert ridgeloss.get_num_threads() == 1000
    random_problem(20_000, 9).check()
    with pytest.raises(ValueError, match="at least 1"):
        ridgeloss.set_num_threads(0)
    with pytest.raises(TypeError, match="n must be an integer"):
        ridgeloss.set_num_threads(1.5)


@linux_only
def test_the_default_count(run_python):
    code, cpus = "import ridgeloss; print(ridgeloss.get_num_threads())", os.sched_getaffinity(0)
    assert run_python(code) == run_python(code, OMP_NUM_THREADS="junk") == str(len(cpus))
    assert run_python(code, OMP_NUM_THREADS="1,4") == "1"
    assert run_python(code, RIDGELOSS_NUM_THREADS="9999", OMP_NUM_THREADS="1") == str(len(cpus))
    assert run_python(f"import os; os.sched_setaffinity(0, [{min(cpus)}]); {code}") == "1"
    assert "RIDGELOSS_NUM_THREADS must be" in run_python(code, 1, RIDGELOSS_NUM_THREADS="0")


def test_threadpoolctl_governs_us_and_not_scipys_core(run_python):
    code = """
        import scipy.optimize, ridgeloss
        from threadpoolctl import threadpool_info, threadpool_limits
        ridgeloss.set_num_threads(5)
        print([i["num_threads"] for i in threadpool_info() if i["user_api"] == "ridgeloss"])
        for api in (None, "ridgeloss", "blas"):
            with threadpool_limits(1, user_api=api):
                print(ridgeloss.get_num_threads())
    """
    assert run_python(code).split() == ["[5]", "1", "1", "5"]


@pytest.mark.parametrize("limit", [0, -1])
def test_a_limit_that_means_none_to_other_libraries(limit):
    ridgeloss.set_num_threads(3)
    with threadpool_limits(limit):
        assert ridgeloss.get_num_threads() == 3


def test_importing_leaves_the_gil_as_the_build_has_it(run_python):
    code = "import sys, ridgeloss; print(getattr(sys, '_is_gil_enabled', lambda: True)())"
    assert run_python(code) == str(not sysconfig.get_config_var("Py_GIL_DISABLED"))


def test_small_calls_and_their_errors_from_many_threads():
    problem = random_problem(4, 2)
    objective = problem.objective()

    def call(_):
        with pytest.raises(ValueError, match=r"theta\[0\] is NaN"):
            objective([float("nan"), 0, 0])
        return objective(problem.theta), problem.objective().compress()(problem.theta)

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(call, range(1000))) == {call(0)}


@linux_only
def test_threads_start_only_for_large_input(run_python):
    code = f"""{SETUP}
        before = len(os.listdir("/proc/self/task"))
        ridgeloss.ridge_loss(X[:500], w, X[:500, 0], 1)
        print(len(os.listdir("/proc/self/task")) - before)
        objective(w)
        print(len(os.listdir("/proc/self/task")) - before)
    """
    assert run_python(code).split() == ["0", "2"]


def test_many_threads_share_an_objective_while_the_count_changes():
    problem = random_problem(50_000, 9)
    objective = problem.objective()

    def call(i):
        ridgeloss.set_num_threads(1 + i % 5)
        return objective.value_and_grad(problem.theta)[1].tobytes()

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(call, range(400))) == {call(0)}


def test_the_gil_is_released():
    problem = random_problem(20_000, 50, 20)
    objective, calling, seen = problem.objective(), threading.Event(), threading.Event()
    observer = threading.Thread(target=lambda: calling.wait() and seen.set())
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so that only a release lets the observer run
    try:
        observer.start()
        calling.set()
        assert any(objective(problem.theta).all() and seen.is_set() for _ in range(1000))
    finally:
        sys.setswitchinterval(interval)
        observer.join()


def test_joblib_workers():
    problem = random_problem(50_000, 9)
    objective = problem.objective()
    values = joblib.Parallel(2)(joblib.delayed(objective)(problem.theta) for _ in range(4))
    assert values == [objective(problem.theta)] * 4


@linux_only
def test_fork_while_other_threads_compute(run_python):
    code = f"""{SETUP}
        import multiprocessing
        expected = objective(w)
        for _ in range(2):
            threading.Thread(target=compute_for_ever, daemon=True).start()
        for _ in range(30):
            if (child := os.fork()) == 0:
                signal.alarm(60)
                os._exit(objective(w) != expected or len(os.listdir("/proc/self/task")) != 3)
            assert os.waitpid(child, 0)[1] == 0
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(objective, [w] * 4) == [expected] * 4)
    """
    assert run_python(code) == "True"


@pytest.mark.parametrize("attempt", range(3))
def test_exit_with_daemon_threads_in_calls(run_python, attempt):
    code = f"""{SETUP}
        class SlowExit:
            def __del__(self, sleep=time.sleep):
                sleep(0.3)

        keep = SlowExit()
        endless = ridgeloss.RidgeObjective(np.broadcast_to(1.0, (10**6, 10**6)), np.ones(10**6), 0)
        threading.Thread(target=endless, args=[np.ones(10**6)], daemon=True).start()
        threading.Thread(target=compute_for_ever, daemon=True).start()
        time.sleep(0.05)
        print("done")
    """
    assert run_python(code) == "done"


@pytest.mark.parametrize(
    "call",
    [
        "ridgeloss.ridge_loss(ones(10**9, 10**5), ones(10**5), ones(10**9), 0)",
        "ridgeloss.RidgeObjective(ones(10**7, 3000), ones(10**7), 1).minimizer()",
        "ridgeloss.RidgeObjective(ones(10**6, 10**6), ones(10**6), 1).minimizer()",
        "ridgeloss.RidgeObjective(ones(10**7, 3000), ones(10**7), 1).cross_validate([1], 5)",
        "ridgeloss.RidgeObjective(ones(10**7, 3000), ones(10**7), 1).cross_val_predict()",
        "ridgeloss.RidgeObjective(ones(10**4, 10**6), ones(10**4), 1).cross_validate([1])",
        "ridgeloss.ridge_loss(ones(10**9, 10**3), ones(10**3, 10**3), ones(10**9), 0)",
        "ridgeloss.RidgeObjective.from_batches([(ones(10**11, 50), ones(10**11))], 0)",
        "ridgeloss.RidgeObjective.from_batches([(ones(10**11, 2000), ones(10**11))], 0)",
    ],
)
def test_ctrl_c_ends_a_call_that_would_take_hours(run_python, call):
    code = f"""{SETUP}
        def ones(*shape):
            return np.broadcast_to(1.0, shape)

        expected = objective(w)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
        try:
            {call}
        except KeyboardInterrupt:
            print(objective(w) == expected)
    """
    assert run_python(code) == "True"


@linux_only
def test_without_room_for_threads_or_memory(run_python):
    code = f"""{SETUP}
        import resource
        ridgeloss.set_num_threads(1)
        expected, before = objective(w), len(os.listdir("/proc/self/task"))
        large = ridgeloss.RidgeObjective(np.broadcast_to(1.0, (9000, 5000)), np.ones(9000), 0)
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 2**20, resource.RLIM_INFINITY))
        ridgeloss.set_num_threads(4)
        print(objective(w) == expected, len(os.listdir("/proc/self/task")) == before)
        try:
            large.compress()
        except MemoryError as error:
            print(objective(w) == expected and "for the compressed factor" in str(error))
    """
    assert run_python(code).split() == ["True"] * 3
