import copy
import pickle
import pickletools
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp

from reference import SMALL_W, assert_close, random_problem
from ridgeloss import RidgeObjective


@pytest.mark.parametrize(
    "spell",
    [
        lambda X: X,
        sp.csr_array,
        sp.csc_matrix,
        pl.DataFrame,
        lambda X: pd.DataFrame(X).astype({1: "Float64"}),
    ],
)
@pytest.mark.parametrize("compressed", [False, True])
def test_round_trip_needs_only_numpy(spell, compressed):
    problem = random_problem(40, 3, 2, targets=True)
    objective = problem.objective(spell(problem.X))
    objective = objective.compress() if compressed else objective
    stored = pickle.dumps(objective)
    problem.check(objective=pickle.loads(stored))
    problem.check(objective=copy.deepcopy(objective))
    texts = [arg for _, arg, _ in pickletools.genops(stored) if isinstance(arg, str)]
    assert not [t for t in texts if t.startswith(("pandas", "polars", "scipy", "ridgeloss."))]


def test_format_1_still_opens():
    """The file holds the same problem in each layout. It must never be written again."""
    objectives = pickle.loads(Path(__file__).with_name("format_1.pickle").read_bytes())
    assert set(objectives) == {"dense", "csr", "csc", "blocks", "batches", "compressed"}
    for objective in objectives.values():
        assert_close(objective([*SMALL_W, 1]), 4.25)
    with pytest.raises(ValueError, match="labels"):
        objectives["compressed"](pd.Series([1, 1, 1], ["b", "a", "intercept"]))


RELEASED = pickle.loads(Path(__file__).with_name("release_0_2.pickle").read_bytes())


@pytest.mark.parametrize("name", RELEASED)
def test_objectives_of_0_2_give_what_they_gave(name):
    """The file has each objective with its results of the time. It must never be written again."""
    objective, point, loss, gradient, theta = RELEASED[name]
    merged = RidgeObjective.from_batches([(objective, 0.25), (objective, 0.75)], objective.alpha)
    for form in (objective, merged, pickle.loads(pickle.dumps(merged))):
        assert_close(form(point), loss)
        assert_close(form.value_and_grad(point)[1], gradient)
        assert_close(form.minimizer(), theta, 1e-9)


def test_a_later_format_is_refused():
    state = RidgeObjective([[1]], [1], 0).__getstate__() | {"format": 2}
    with pytest.raises(ValueError, match=r"format 2.*upgrade"):
        RidgeObjective.__new__(RidgeObjective).__setstate__(state)


@pytest.mark.parametrize(
    "spell", [sp.csr_array, sp.csc_array, lambda X: pd.DataFrame(X).astype({1: "Float64"})]
)
def test_unaligned_out_of_band_buffers(spell):
    problem, buffers = random_problem(40, 3), []
    stored = pickle.dumps(problem.objective(spell(problem.X)), 5, buffer_callback=buffers.append)
    shifted = [memoryview(b"\0" + bytes(buffer.raw()))[1:] for buffer in buffers]
    problem.check(objective=pickle.loads(stored, buffers=shifted))


class Tagged(RidgeObjective):
    __slots__ = ("in_a_slot",)

    def __init__(self, tag):
        super().__init__([[1]], [1], 0)
        self.in_a_slot = self.in_the_dictionary = tag


@pytest.mark.parametrize(
    "derive",
    [
        lambda o: pickle.loads(pickle.dumps(o)),
        copy.copy,
        copy.deepcopy,
        lambda o: o.with_alpha(0),
        Tagged.compress,
    ],
    ids=["pickle", "copy", "deepcopy", "with_alpha", "compress"],
)
def test_a_subclass_keeps_its_attributes(derive):
    derived = derive(Tagged("kept"))
    assert type(derived) is Tagged
    assert (derived.in_a_slot, derived.in_the_dictionary, derived([3])) == ("kept", "kept", 4)
