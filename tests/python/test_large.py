"""Sizes and offsets past 32 bits, in files that are mostly holes."""

import sys

import numpy as np
import pytest

from ridgeloss import RidgeObjective, ridge_loss


@pytest.mark.skipif(sys.platform == "win32", reason="the file would be written in full")
@pytest.mark.parametrize("order", "CF")
def test_a_memory_map_past_2_to_the_31_elements(tmp_path, order):
    n, m = 2**21 + 5, 1024
    X = np.memmap(tmp_path / "X", np.int8, "w+", shape=(n, m), order=order)
    X[-1, -1] = 3
    value, gradient = RidgeObjective(X, np.zeros(n), 0).value_and_grad(np.ones(m))
    assert value == 9 / n
    assert gradient == pytest.approx([0] * (m - 1) + [18 / n], rel=1e-15, abs=0)


def test_more_than_2_to_the_31_rows():
    n = 2**31 + 7
    X, y = np.broadcast_to(2.0, (n, 1)), np.broadcast_to(1.0, n)
    assert ridge_loss(X, [2], y, 0, decimals=None) == 9
