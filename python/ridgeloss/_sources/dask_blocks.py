"""Cutting arguments, of which at least one is a Dask collection, into blocks of the same rows."""

import math
import re
from collections.abc import Mapping
from itertools import accumulate, combinations, pairwise
from typing import Any

import dask

from ridgeloss import _core
from ridgeloss._inputs.arguments import read_array
from ridgeloss._inputs.libraries import has_index, is_a, is_dask, is_sparse, is_table
from ridgeloss._typing import Shape

delayed: Any = dask.delayed  # type: ignore[attr-defined]

# The tasks of a DataFrame's shuffles. An array's own shuffle has a fixed order, and is not here.
_SHUFFLE = re.compile(r"(?:(?:disk|task|simple|p2p)shuffle|hashjoinp2p)-[0-9a-f]+")
_ALIKE = (
    "where lengths are unknown, all arguments must be partitioned alike: take them from one "
    "DataFrame, or make an array's lengths known with compute_chunk_sizes()"
)


class Blocks:
    """The blocks of arguments that have an entry for each row, by name. X comes first."""

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        self._arguments = arguments
        collections = {name: value for name, value in arguments.items() if is_dask(value)}
        self._lengths = lengths = _block_lengths(next(iter(collections.values())))
        self.places = [
            f"block {i}" if math.isnan(start + lengths[i]) else f"block {i} (from row {start})"
            for i, start in enumerate(accumulate(lengths[:-1], initial=0))
        ]
        for name in arguments:
            if name not in collections and math.isnan(sum(lengths)) and len(lengths) > 1:
                raise ValueError(f"{name} is in memory, and cannot be cut to match; {_ALIKE}")
        self._lazy = {name: _cut_lazy(name, value, lengths) for name, value in collections.items()}

        # Two runs of a shuffle order their rows differently. Only a key in the index can show
        # that they agree, which each block then has to.
        shuffles = {name: _shuffles(self._lazy.get(name, [])) for name in arguments}
        self.shuffled_apart = [
            (a, b) for a, b in combinations(arguments, 2) if shuffles[a] != shuffles[b]
        ]
        for a, b in self.shuffled_apart:
            if not (_has_key(example(arguments[a])) and _has_key(example(arguments[b]))):
                raise _shuffled_apart(a, b)

    def cut(self) -> list[dict[str, Any]]:
        """What is in memory is cut anew for each pass, since its storage may have moved."""
        columns = [
            self._lazy.get(name) or _cut_in_memory(name, value, self._lengths)
            for name, value in self._arguments.items()
        ]
        return [dict(zip(self._arguments, b, strict=True)) for b in zip(*columns, strict=True)]


def check_block(block: Mapping[str, Any], shuffled_apart: list[tuple[str, str]]) -> None:
    """Check, where it has been computed, that a block's arguments have the same rows."""
    for a, b in shuffled_apart:
        if not (block[a].index.is_unique and block[a].index.equals(block[b].index)):
            raise _shuffled_apart(a, b)
    n = block["X"].shape[0]
    for name, value in block.items():
        if value.shape[0] != n:
            raise ValueError(f"X has {n} rows here, but {name} has {value.shape[0]}; {_ALIKE}")


def example(value: Any) -> Any:
    """For a collection, an empty block with its dtypes and names."""
    return value._meta if is_dask(value) else value


def shape_of(name: str, value: Any) -> Shape:
    if _is_frame(value):
        return (math.nan, len(value.columns)) if value.ndim == 2 else (math.nan,)
    shape = tuple(value.shape)
    if any(map(math.isnan, shape[1:])):
        raise ValueError(f"{name} has an unknown number of columns; call compute_chunk_sizes()")
    return shape


def _is_frame(value: Any) -> bool:
    """Its lengths are unknown until it is computed."""
    return is_a(value, "dask.DataFrame", "dask.Series")


def _block_lengths(value: Any) -> tuple[Any, ...]:
    return tuple([math.nan] * value.npartitions if _is_frame(value) else value.chunks[0])


def _cut_lazy(name: str, value: Any, lengths: tuple[Any, ...]) -> list[Any]:
    # Optimised apart, each argument would get its own run of a loader or shuffle that they share.
    if _is_frame(value):
        blocks = list(value.to_delayed(optimize_graph=False))
    elif not hasattr(value, "to_delayed"):
        raise ValueError(
            f"{name} was made with Dask's array.query-planning on, and such an array cannot be "
            "read block by block; turn that setting off before importing dask.array"
        )
    else:
        chunks: dict[int, Any] = dict.fromkeys(range(1, value.ndim), -1)
        if not math.isnan(sum(lengths) + value.shape[0]):
            chunks[0] = lengths
        blocks = list(value.rechunk(chunks).to_delayed(optimize_graph=False).ravel())
    if len(blocks) != len(lengths):
        raise ValueError(f"{name} has {len(blocks)} partitions, not {len(lengths)}; {_ALIKE}")
    return blocks


def _cut_in_memory(name: str, value: Any, lengths: tuple[Any, ...]) -> list[Any]:
    if has_index(value):
        value = value.iloc
    elif name == "X" and not (is_table(value) or is_sparse(value)):
        value = read_array(name, value)
        _core.check_borrowed(value)
    cuts = [(None, None)] if math.isnan(sum(lengths)) else pairwise(accumulate(lengths, initial=0))
    return [delayed(value[begin:end], traverse=False) for begin, end in cuts]


def _shuffles(blocks: list[Any]) -> set[str]:
    keys = blocks[0].dask if blocks else ()  # each block has the whole graph
    names = {str(key[0] if isinstance(key, tuple) else key) for key in keys}
    return {shuffle for name in names for shuffle in _SHUFFLE.findall(name)}


def _has_key(value: Any) -> bool:
    """An unnamed index may only count the rows, as it does after a merge."""
    return has_index(value) and None not in value.index.names


def _shuffled_apart(a: str, b: str) -> ValueError:
    return ValueError(
        f"{a} and {b} do not come from the same run of a shuffle (as in set_index or merge), so "
        "their rows may be in different orders; pass columns of one DataFrame as they are, or "
        "persist() that whole DataFrame and take both from the result"
    )
