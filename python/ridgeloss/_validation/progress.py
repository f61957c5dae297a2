"""The bar of `progress=True`."""

import contextlib
from collections.abc import Callable, Iterator

type Report = Callable[[float], object] | None  # takes the share that is done


@contextlib.contextmanager
def progress_bar(name: str, is_wanted: bool) -> Iterator[Report]:
    if not is_wanted:
        yield None
        return
    try:
        from tqdm.auto import tqdm
    except ImportError as error:
        raise ImportError("progress=True needs tqdm: pip install tqdm") from error
    with tqdm(
        total=1.0, desc=name, miniters=0, bar_format="{l_bar}{bar}| {elapsed}<{remaining}"
    ) as bar:
        yield lambda share: bar.update(max(share - bar.n, 0))
        bar.update(1 - bar.n)


def part_of(report: Report, index: int, count: int) -> Report:
    """For one of so many equal steps. It reports their start."""
    if report is None:
        return None
    report(index / count)
    return lambda share: report((index + share) / count)
