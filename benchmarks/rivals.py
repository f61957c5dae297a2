"""The loss in other libraries, each in the fastest form that we know."""

import warnings
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
import scipy.sparse as sp

from timing import Call

ALPHA = 0.1


@dataclass
class Task:
    X: Any
    w: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None = None
    intercept: float = 0.0
    gradient: bool = False


def numpy(task: Task, X: Any = None) -> Call:
    """Also SciPy's form, if X is sparse."""
    X = task.X if X is None else X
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


@numba.njit(parallel=True, fastmath=True)
def _fused_rows(X: Any, w: Any, y: Any, s: Any, b: float, gradient: bool, parts: int) -> Any:
    n, m = X.shape
    squares, sums = 0.0, np.zeros((parts, m + 16))
    for part in numba.prange(parts):
        g, own = sums[part], 0.0
        for i in range(np.uint64(part * n // parts), np.uint64((part + 1) * n // parts)):
            r = b - y[i]
            for j in range(m):
                r += X[i, j] * w[j]
            t = r if s is None else s[i] * r
            own += t * r
            if gradient:
                for j in range(m):
                    g[j] += t * X[i, j]
        squares += own
    return squares, sums


@numba.njit(parallel=True, fastmath=True)
def _fused_columns(X: Any, w: Any, y: Any, s: Any, b: float, gradient: bool, parts: int) -> Any:
    m, n = X.shape  # transposed, so that the slices are known to be contiguous
    squares, sums = 0.0, np.zeros((parts, m + 16))
    for part in numba.prange(parts):
        end, own = (part + 1) * n // parts, 0.0
        for first in range(part * n // parts, end, 2048):
            last = min(first + 2048, end)
            r = np.empty(last - first)
            for i in range(len(r)):
                r[i] = b - y[first + i]
            for j in range(m):
                x, factor = X[j, first:last], w[j]
                for i in range(len(r)):
                    r[i] += x[i] * factor
            for i in range(len(r)):
                t = r[i] if s is None else s[first + i] * r[i]
                own += t * r[i]
                r[i] = t
            for j in range(m if gradient else 0):
                x, dot = X[j, first:last], 0.0
                for i in range(len(r)):
                    dot += x[i] * r[i]
                sums[part, j] += dot
        squares += own
    return squares, sums


@numba.njit(fastmath=True)
def _serial(X: Any, w: Any, y: Any) -> Any:
    squares = penalty = 0.0
    for i in range(X.shape[0]):
        r = -y[i]
        for j in range(X.shape[1]):
            r += X[i, j] * w[j]
        squares += r * r
    for j in range(len(w)):
        penalty += w[j] * w[j]
    return squares / len(y) + ALPHA * penalty


def _is_dense_vector_task(task: Task) -> bool:
    return isinstance(task.X, np.ndarray) and task.w.ndim == 1


def numba_parallel(task: Task) -> Call | None:
    if not _is_dense_vector_task(task) or task.X.dtype == np.float16:
        return None
    w, y, s = task.w, task.y, task.weights
    kernel, X = (_fused_rows, task.X) if task.X.flags.c_contiguous else (_fused_columns, task.X.T)
    total, parts = len(y) if s is None else s.sum(), numba.get_num_threads()

    def call() -> Any:
        squares, sums = kernel(X, w, y, s, task.intercept, task.gradient, parts)
        value = squares / total + ALPHA * (w @ w)
        if not task.gradient:
            return value
        return value, sums.sum(axis=0)[: len(w)] * (2 / total) + 2 * ALPHA * w

    return call


def numba_serial(task: Task) -> Call | None:
    """For the smallest calls, which it wins by checking nothing."""
    if not _is_dense_vector_task(task) or task.X.size > 10_000:
        return None
    X, w, y = task.X, task.w, task.y
    return None if task.gradient or task.weights is not None else lambda: _serial(X, w, y)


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
        if task.X.format != "csr" or task.gradient:  # only its CSR value is timed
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
    arguments = task.w, task.X, task.y, task.weights, ALPHA, numba.get_num_threads()
    if task.gradient:
        return lambda: tuple(2 * half for half in model.loss_gradient(*arguments))
    return lambda: 2 * model.loss(*arguments)


@numba.njit(parallel=True)
def _read(words: Any, parts: int) -> Any:
    """Four streams per thread, which reads faster than one."""
    size, total = len(words) // (4 * parts), 0
    for part in numba.prange(parts):
        own = words[4 * part * size : 4 * (part + 1) * size]
        a, b, c, d = own[:size], own[size : 2 * size], own[2 * size : 3 * size], own[3 * size :]
        bits = 0
        for i in range(size):
            bits ^= a[i] ^ b[i] ^ c[i] ^ d[i]
        total += bits
    return total


def plain_read(task: Task) -> Call:
    """The limit: reading the same bytes and doing nothing with them."""
    arrays = [a.ravel("K").view(np.uint8) for a in (task.X, task.y, task.weights) if a is not None]
    words, parts = [a[: len(a) // 8 * 8].view(np.int64) for a in arrays], numba.get_num_threads()
    return lambda: [_read(array, parts) for array in words]


OPTIONAL = {
    "Numba": numba_parallel,
    "serial Numba": numba_serial,
    "PyTorch": torch,
    "JAX": jax,
    "scikit-learn": sklearn,
}
