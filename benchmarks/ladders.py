"""Which rivals suit a problem. A ladder is one method's forms, each slower and more accurate."""

from functools import partial

import numpy as np
import scipy.sparse as sp

import fit_rivals as fits
import held_out_rivals as held_out
import iterative_rivals as iterative
from algebra import by_cholesky, by_eigh
from fit_rivals import Rival
from problems import Problem

Ladder = dict[str, Rival]

MAX_ORDER = 4000  # of a sparse matrix's Gram matrix, where iteration can do the work
FEW_FOLDS = 10


def has_few_folds(problem: Problem) -> bool:
    return problem.folds is not None and len(problem.fold_rows()) <= FEW_FOLDS


def ladders(problem: Problem) -> list[Ladder]:
    return _held_out_ladders(problem) if problem.held_out else _fit_ladders(problem)


def last_resorts(problem: Problem) -> Ladder:
    """LAPACK's SVD, for where no ladder keeps its digits."""
    n, m = problem.X.shape
    if not problem.held_out:
        return {"SVD": fits.by_svd} if min(n, m) <= MAX_ORDER else {}
    if has_few_folds(problem) and n > 2 * m:
        return {"SVD for each fold": partial(held_out.refitted, fits.by_svd)}
    return {"SVD": held_out.blocks_by_svd}


def _ladder(forms: Ladder) -> Ladder:
    """Follow each form with the same on a centred copy."""
    return {
        name + suffix: call
        for name, rival in forms.items()
        for suffix, call in [("", rival), (", centred", partial(fits.on_centred_copy, rival))]
    }


def _fit_ladders(problem: Problem) -> list[Ladder]:
    (n, m), count, found = problem.X.shape, len(np.unique(problem.alphas)), []
    if sp.issparse(problem.X) and problem.Y.shape[1] == 1:
        methods = {"CG": iterative.on_columns} if count == 1 else {}
        for name, method in (methods | {"plain CG": iterative.with_shifts}).items():
            forms = {f"{name} to 1e-{e}": partial(method, 10.0**-e) for e in (7, 8, 10, 13)}
            found.append(_ladder(forms))
        if min(n, m) > MAX_ORDER:
            return found
    fit = fits.by_columns if n >= m else fits.by_rows
    cholesky = _ladder({"Cholesky": partial(fit, by_cholesky)})
    eigh = _ladder({"eigh": partial(fit, by_eigh)})
    if count <= 3:
        return [*found, cholesky]
    return [*found, eigh, cholesky] if count <= 25 else [*found, eigh | cholesky]


def _held_out_ladders(problem: Problem) -> list[Ladder]:
    (n, m), few, found = problem.X.shape, has_few_folds(problem), []
    if n >= m and few:
        found.append(
            {
                "downdated eigh": partial(held_out.downdated, by_eigh),
                "downdated Cholesky": partial(held_out.downdated, by_cholesky),
            }
        )
    if n >= m and not few:
        found.append({"eigh": held_out.blocks_by_columns})
    if n < 1.5 * m:
        found.append({"eigh of the rows": held_out.blocks_by_rows})
    if n < 1.5 * m and few:
        found.append(
            {
                "sliced eigh": partial(held_out.sliced, by_eigh),
                "sliced Cholesky": partial(held_out.sliced, by_cholesky),
            }
        )
    return [_ladder(forms) for forms in found]
