"""Compiled loops, as an expert would write them for Numba. None of them checks anything."""

from typing import Any

import numba
import numpy as np

numba.config.THREADING_LAYER = "omp"  # TBB, which intelex brings along, takes far longer to start


@numba.njit(parallel=True, fastmath=True)
def fused_rows(X: Any, w: Any, y: Any, s: Any, b: float, gradient: bool, parts: int) -> Any:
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
def fused_columns(X: Any, w: Any, y: Any, s: Any, b: float, gradient: bool, parts: int) -> Any:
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


@numba.njit(parallel=True, fastmath=True)
def fused_csr(X: Any, w: Any, y: Any, s: Any, b: float, gradient: bool, parts: int) -> Any:
    values, indices, indptr = X  # unsigned, which saves the test for a negative index
    n = len(y)
    squares, sums = 0.0, np.zeros((parts, len(w) + 16 if gradient else 0))
    for part in numba.prange(parts):
        g, own = sums[part], 0.0
        for i in range(np.uint64(part * n // parts), np.uint64((part + 1) * n // parts)):
            r, begin, end = b - y[i], indptr[i], indptr[i + np.uint64(1)]
            for e in range(begin, end):
                r += values[e] * w[indices[e]]
            t = r if s is None else s[i] * r
            own += t * r
            if gradient:
                for e in range(begin, end):
                    g[indices[e]] += t * values[e]
        squares += own
    return squares, sums


@numba.njit(parallel=True, fastmath=True)
def fused_csc(X: Any, w: Any, y: Any, s: Any, b: float, gradient: bool, parts: int) -> Any:
    values, indices, indptr = X
    cuts = np.searchsorted(indptr, np.arange(parts + 1) * np.int64(indptr[-1]) // parts)
    predictions, r = np.empty((parts, len(y))), np.empty(len(y))
    squares, sums = 0.0, np.zeros((1, len(w) if gradient else 0))
    for part in numba.prange(parts):
        own = predictions[part]
        own[:] = 0
        for j in range(cuts[part], cuts[part + 1]):
            factor = w[j]
            for e in range(indptr[j], indptr[j + 1]):
                own[indices[e]] += values[e] * factor
    for i in numba.prange(len(y)):
        residual = b - y[i]
        for part in range(parts):
            residual += predictions[part, i]
        r[i] = residual if s is None else s[i] * residual
        squares += r[i] * residual
    for part in numba.prange(parts if gradient else 0):
        for j in range(cuts[part], cuts[part + 1]):
            dot = 0.0
            for e in range(indptr[j], indptr[j + 1]):
                dot += values[e] * r[indices[e]]
            sums[0, j] = dot
    return squares, sums


@numba.njit(fastmath=True)
def sum_of_squares(w: Any) -> Any:
    """Not `w @ w`, which for a long w leaves OpenBLAS's threads spinning on the rival's cores."""
    total = 0.0
    for j in range(len(w)):
        total += w[j] * w[j]
    return total


@numba.njit(fastmath=True)
def serial(X: Any, w: Any, y: Any, alpha: float) -> Any:
    squares = 0.0
    for i in range(X.shape[0]):
        r = -y[i]
        for j in range(X.shape[1]):
            r += X[i, j] * w[j]
        squares += r * r
    return squares / len(y) + alpha * sum_of_squares(w)


@numba.njit(parallel=True)
def read(words: Any, parts: int) -> Any:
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
