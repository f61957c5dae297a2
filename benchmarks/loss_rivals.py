"""The loss in other libraries, each in the fastest form that we know."""

import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.linalg.blas import daxpy, ddot

import loops
import ridgeloss
from timing import Call

ALPHA = 0.1
THREADS = ridgeloss.get_num_threads()
_POOL = ThreadPoolExecutor(THREADS)


@dataclass
class Task:
    X: Any
    w: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None = None
    intercept: float = 0.0
    gradient: bool = False


def numpy(task: Task) -> Call:
    """Also SciPy's form, if X is sparse."""
    X = task.X
    w, y, s, b, gradient, n = (
        task.w,
        task.y,
        task.weights,
        task.intercept,
        task.gradient,
        len(task.y),
    )
    total = n if s is None else s.sum()

    def plain() -> Any:
        r = X @ w
        r -= y
        return r @ r / n + ALPHA * (w @ w)

    def one() -> Any:
        r = X @ w
        r -= y
        if b:
            r += b
        t = r if s is None else s * r
        value = t @ r / total + ALPHA * (w @ w)
        return (value, (t @ X) * (2 / total) + 2 * ALPHA * w) if gradient else value

    def many() -> Any:
        r = X @ w
        r -= y if y.ndim == 2 else y[:, None]
        value = np.einsum("ij,ij->j", r, r) / n + ALPHA * np.einsum("ij,ij->j", w, w)
        return (value, (X.T @ r) * (2 / n) + 2 * ALPHA * w) if gradient else value

    return many if w.ndim == 2 else one if gradient or s is not None else plain


def finish(task: Task, squares: float, sums: Any, total: float) -> Any:
    value = squares / total + ALPHA * loops.sum_of_squares(task.w)
    return (value, sums * (2 / total) + 2 * ALPHA * task.w) if task.gradient else value


def _is_plain(task: Task) -> bool:
    return task.w.ndim == 1 and task.weights is None


def numpy_blocks(task: Task, rows: Callable[[int, int], Any] | None = None) -> Call | None:
    """Converts 2,048 rows at a time, which stay in cache, on as many threads as we have."""
    X, w, y, n = task.X, task.w, task.y, len(task.y)
    needs_converting = rows or (isinstance(X, np.ndarray) and X.dtype != np.float64)
    if not needs_converting or not _is_plain(task) or n <= 2048:
        return None
    take = rows or (lambda begin, end: X[begin:end])

    def share(part: int) -> tuple[float, Any]:
        squares, sums = 0.0, 0.0
        for begin in range(2048 * part, n, 2048 * THREADS):
            block = np.asarray(take(begin, begin + 2048), dtype=float)
            r = block @ w
            r -= y[begin : begin + 2048]
            squares += r @ r
            if task.gradient:
                sums += r @ block
        return squares, sums

    def call() -> Any:
        squares, sums = map(sum, zip(*_POOL.map(share, range(THREADS)), strict=True))
        return finish(task, squares, sums, n)

    return call


def axpy(task: Task, columns: Callable[[], Iterable[Any]] | None = None) -> Call | None:
    """One BLAS call for each column, with no copy of the whole."""
    X = task.X
    is_by_column = isinstance(X, np.ndarray) and X.dtype != np.float64 and X.flags.f_contiguous
    if not (columns or is_by_column) or not _is_plain(task):
        return None
    columns = columns or (lambda: X.T)

    def call() -> Any:
        r = -task.y
        for column, factor in zip(columns(), task.w.tolist(), strict=True):
            daxpy(column, r, a=factor)
        sums = np.array([ddot(column, r) for column in columns()]) if task.gradient else None
        return finish(task, ddot(r, r), sums, len(r))

    return call


def numba_parallel(task: Task) -> Call | None:
    X, w, y, s = task.X, task.w, task.y, task.weights
    if w.ndim == 2 or X.dtype == np.float16:
        return None
    if sp.issparse(X):
        kernel = loops.fused_csr if X.format == "csr" else loops.fused_csc
        X = X.data, X.indices.view(np.uint32), X.indptr.view(np.uint32)
    elif X.flags.f_contiguous and not X.flags.c_contiguous:
        kernel, X = loops.fused_columns, X.T
    else:
        kernel = loops.fused_rows
    total = len(y) if s is None else s.sum()

    def call() -> Any:
        squares, sums = kernel(X, w, y, s, task.intercept, task.gradient, THREADS)
        return finish(task, squares, task.gradient and sums.sum(axis=0)[: len(w)], total)

    return call


def numba_serial(task: Task) -> Call | None:
    """For the smallest calls, which it wins by checking nothing."""
    X, w, y = task.X, task.w, task.y
    if not isinstance(X, np.ndarray) or X.size > 10_000 or task.gradient or not _is_plain(task):
        return None
    return lambda: loops.serial(X, w, y, ALPHA)


def mkl(task: Task) -> Call | None:
    from sparse_dot_mkl import dot_product_mkl

    X, w, y = task.X, task.w, task.y
    if not sp.issparse(X) or not _is_plain(task) or X.dtype != np.float64:
        return None
    transposed = X.T

    def call() -> Any:
        r = dot_product_mkl(X, w)
        r -= y
        sums = task.gradient and dot_product_mkl(transposed, r)
        return finish(task, loops.sum_of_squares(r), sums, len(y))

    return call


def _formula(X: Any, w: Any, y: Any, s: Any, b: float, gradient: bool) -> Any:
    """For JAX, which fuses it."""
    r = X @ w + b - (y if y.ndim == w.ndim else y[:, None])
    t, total = (r, len(y)) if s is None else (s * r, s.sum())
    value = (t * r).sum(0) / total + ALPHA * (w * w).sum(0)
    return (value, (t.T @ X).T * (2 / total) + 2 * ALPHA * w) if gradient else value


def jax(task: Task) -> Call | None:
    import jax

    if not isinstance(task.X, np.ndarray):
        return None
    jax.config.update("jax_enable_x64", True)
    arrays = jax.device_put((task.X, task.w, task.y, task.weights))
    jitted = jax.jit(lambda *arrays: _formula(*arrays, task.intercept, task.gradient))
    return lambda: jax.block_until_ready(jitted(*arrays))


def torch(task: Task) -> Call | None:
    import torch

    if sp.issparse(task.X):
        if task.X.format != "csr" or task.gradient:  # its other products convert X on each call
            return None
        with warnings.catch_warnings(action="ignore"):
            X = torch.sparse_csr_tensor(task.X.indptr, task.X.indices, task.X.data, task.X.shape)
    else:
        X = torch.from_numpy(task.X)
    w, y = torch.from_numpy(task.w), torch.from_numpy(task.y)
    y = y if y.ndim == w.ndim else y[:, None]
    s = None if task.weights is None else torch.from_numpy(task.weights)
    total = len(y) if s is None else float(s.sum())

    def call() -> Any:
        A = X.double()
        r = (A @ w).sub_(y)
        if task.intercept:
            r += task.intercept
        t = r if s is None else s * r
        squares = t @ r if w.ndim == 1 else torch.linalg.vecdot(t, r, dim=0)
        value = (squares / total + ALPHA * (w * w).sum(0)).numpy()
        return (value, (A.T @ t * (2 / total) + 2 * ALPHA * w).numpy()) if task.gradient else value

    return call


def sklearn(task: Task) -> Call | None:
    """The objective that scikit-learn gives its own solvers."""
    from sklearn._loss import HalfSquaredError
    from sklearn.linear_model._linear_loss import LinearModelLoss

    if task.w.ndim == 2 or task.intercept or task.X.dtype != np.float64:
        return None
    model = LinearModelLoss(HalfSquaredError(), fit_intercept=False)
    arguments = task.w, task.X, task.y, task.weights
    options = {"l2_reg_strength": ALPHA, "n_threads": THREADS}
    if task.gradient:
        return lambda: tuple(2 * half for half in model.loss_gradient(*arguments, **options))
    return lambda: 2 * model.loss(*arguments, **options)


def plain_read(task: Task) -> Call:
    """The limit: reading the same bytes and doing nothing with them."""
    arrays = [a.ravel("K").view(np.uint8) for a in (task.X, task.y, task.weights) if a is not None]
    words, parts = [a[: len(a) // 8 * 8].view(np.int64) for a in arrays], THREADS
    return lambda: [loops.read(array, parts) for array in words]


OPTIONAL = {
    "NumPy blocks": numpy_blocks,
    "axpy": axpy,
    "Numba": numba_parallel,
    "MKL": mkl,
    "PyTorch": torch,
    "JAX": jax,
    "scikit-learn": sklearn,
}
