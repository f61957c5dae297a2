"""Seeded data for the races."""

import io
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import scipy.sparse as sp
from numpy.random import Generator
from pyarrow import csv

rng = np.random.default_rng(0)


def make_matrix(n: int, m: int, layout: str = "C", dtype: str = "f8") -> Any:
    """`layout` is C, F, "gaps" (a slice of longer rows), a library, or as for `make_sparse`."""
    if layout in ("pandas", "Polars"):
        return make_table(n, m, layout)
    if layout == "gaps":
        return make_matrix(n, 2 * m + 40, "C", dtype)[:, 20 : 20 + m]
    if layout not in ("C", "F"):
        return make_sparse(n, m, layout, dtype)
    X = rng.random((n, m) if layout == "C" else (m, n))
    X -= 0.5
    X = X if dtype == "f8" else (X * 100).astype(dtype)
    return X if layout == "C" else X.T


def make_sparse(n: int, m: int, layout: str, dtype: str = "f8", rng: Generator = rng) -> Any:
    """`layout` is the format, the kind and the mean entries per row, as in "csr text 40".

    `one-hot` rows have one entry in each of several groups of columns. `text` has rows of very
    uneven length. Both have columns of skewed frequency, where `uniform` favours none.
    """
    form, kind, count = layout.split()
    entries = int(count)
    if kind == "one-hot":
        lengths, levels = np.full(n, entries), m // entries
        indices = (_skewed(rng, levels, (n, entries)) + levels * np.arange(entries)).ravel()
    elif kind == "text":
        lengths = np.ceil(rng.lognormal(np.log(entries) - 0.32, 0.8, n)).astype(int)
        indices = _skewed(rng, m, lengths.sum())
    else:
        lengths = rng.poisson(entries, n)
        indices = rng.integers(0, m, lengths.sum())
    indptr = np.append(0, lengths.cumsum()).astype(np.int32)
    values = (1 + rng.random(len(indices))).astype(dtype)
    X = sp.csr_array((values, indices.astype(np.int32), indptr), shape=(n, m))
    X.sum_duplicates()
    return X.asformat(form)


def _skewed(rng: Generator, count: int, size: Any) -> Any:
    """Zipf's law, flattened at the top as by a list of stop words, with the ranks shuffled."""
    ranks = 10 * ((1 + count / 10) ** rng.random(size) - 1)
    return rng.permutation(count).astype(np.int32)[np.minimum(ranks.astype(np.int32), count - 1)]


def one_hot(rng: Generator, n: int, levels: list[int], drop_first: bool = False) -> Any:
    """A variable for each count of levels, the later of which are rarer."""
    parts = []
    for count in levels:
        codes = (count * rng.random(n) ** 2).astype(np.int32)
        part = sp.csr_array((np.ones(n), codes, np.arange(n + 1, dtype=np.int32)), (n, count))
        parts.append(part[:, int(drop_first) :])
    return sp.hstack(parts, format="csr")


def timestamps(rng: Generator, n: int) -> np.ndarray:
    """Seconds since 1970, over a month."""
    return 1.7e9 + np.sort(rng.integers(0, 30 * 86_400, n))


def with_first(columns: Any, X: Any) -> Any:
    return sp.hstack([sp.csr_array(columns), X], format="csr")


def make_table(n: int, m: int, library: str, chunked: bool = False) -> Any:
    dtypes = ["f8", "f4", "i8", "i4"]
    columns = {f"x{j}": (rng.normal(size=n) * 100).astype(dtypes[j % 4]) for j in range(m)}
    if not chunked:
        make = {"pandas": pd.DataFrame, "Polars": pl.DataFrame, "PyArrow": pa.table}[library]
        return make(columns)
    text = io.BytesIO()
    pl.DataFrame(columns).write_csv(text)
    text.seek(0)
    return {"pandas": pd.read_csv, "Polars": pl.read_csv, "PyArrow": csv.read_csv}[library](text)


def make_regression(n: int, m: int, layout: str = "C", targets: int = 0) -> tuple[Any, Any]:
    """X and y. Dense columns are off centre, and correlated through a few common factors."""
    X = make_matrix(n, m, layout)
    if not sp.issparse(X):
        X += rng.normal(size=(n, 4)) @ rng.normal(scale=0.4, size=(4, m))
        X += rng.normal(size=m)
    columns = (targets,) if targets else ()
    return X, X @ rng.normal(size=(m, *columns)) + rng.normal(size=(n, *columns))
