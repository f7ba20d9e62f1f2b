"""A model as arrays: transition probabilities `P` in one of two layouts, and expected rewards `R`."""

from typing import Any

import numpy as np
from scipy import sparse

from bellmark.core.arrays import Bools, Floats, owners
from bellmark.core.labels import Labels
from bellmark.core.limits import check_size
from bellmark.core.outcomes import Listing
from bellmark.errors import BellmarkError, ModelError, brief

_SHAPES = {
    "SAS": "(states, actions, states), or sparse (states * actions, states)",
    "ASS": "(actions, states, states), a list of one matrix for each action, or sparse (actions * states, states)",
}


def check_layout(layout: Any) -> str:
    if not isinstance(layout, str) or layout.upper() not in _SHAPES:
        raise BellmarkError(
            f"layout must be 'SAS' for P[state, action, next_state] or 'ASS' for P[action, state, next_state], "
            f"not {brief(layout)}. The shape of P cannot always tell them apart."
        )
    return layout.upper()


def read_arrays(P: Any, R: Any, layout: Any, terminal: Any) -> tuple[Listing, Labels, Labels]:
    layout = check_layout(layout)
    rewards = _dense(R.toarray() if hasattr(R, "toarray") else R, "R")
    if rewards.ndim != 2 or not rewards.size:
        raise ModelError(f"R has shape {rewards.shape}, but it must be (states, actions): the expected reward of each.")
    count, actions = rewards.shape
    check_size(count, actions)
    rows = _as_rows(P, layout, count, actions)
    pair = owners(rows.indptr)
    if layout == "ASS":
        pair = pair % count * actions + pair // count
    reward = rewards.ravel()[pair]
    listing = Listing(pair, rows.data, rows.indices, reward, np.zeros(len(pair), dtype=bool))
    kept = (rows.data != 0) & (reward != -np.inf)
    if not kept.all():
        listing = Listing(*(column[kept] for column in listing))
    states = Labels("state", count)
    ending = _absorbing(listing, count, actions) if terminal is None else _listed(terminal, states)
    return listing._replace(terminated=ending[listing.next_state]), states, Labels("action", actions)


def _dense(values: Any, name: str) -> Floats:
    try:
        array = np.asarray(values)
        if array.dtype.kind in "biufO":
            return array.astype(float, copy=False)
    except (TypeError, ValueError):
        pass
    raise ModelError(f"{name} must be a rectangular array of real numbers, not {brief(values)}.")


def _as_rows(P: Any, layout: str, count: int, actions: int) -> Any:
    """`P` as a sparse matrix with one row for each pair, in the order of `layout`."""
    cube = (count, actions, count) if layout == "SAS" else (actions, count, count)
    listed = isinstance(P, list | tuple) or (isinstance(P, np.ndarray) and P.dtype == object)
    if listed and len(P) and all(map(sparse.issparse, P)):
        shapes = {matrix.shape for matrix in P}
        shape = (len(P), *shapes.pop()) if len(shapes) == 1 else tuple(matrix.shape for matrix in P)
        P = sparse.vstack(list(P)) if shape == cube else None
    else:
        P = P if sparse.issparse(P) else _dense(P, "P")
        shape = P.shape
    if shape not in (cube, (count * actions, count)):
        raise ModelError(
            f"P has shape {shape}, but R has {count} states and {actions} actions, so layout {layout!r} needs {cube}. "
            f"In that layout P is {_SHAPES[layout]}."
        )
    return sparse.csr_array(P.reshape(count * actions, count), dtype=float)


def _absorbing(listing: Listing, count: int, actions: int) -> Bools:
    """The states in which every action stays put and pays 0."""
    state, absorbing = listing.pair // actions, np.ones(count, dtype=bool)
    absorbing[state[(listing.next_state != state) | (listing.reward != 0)]] = False
    return absorbing


def _listed(terminal: Any, states: Labels) -> Bools:
    given = np.atleast_1d(sorted(terminal) if isinstance(terminal, set | frozenset) else terminal)
    if given.dtype == bool and given.shape == (len(states),):
        return given
    if given.ndim > 1 or given.dtype == bool or not np.isin(given, np.arange(len(states))).all():
        raise ModelError(
            f"terminal must list states from 0 to {len(states) - 1}, or hold True or False for each, "
            f"not {brief(terminal)}."
        )
    return np.isin(np.arange(len(states)), given)
