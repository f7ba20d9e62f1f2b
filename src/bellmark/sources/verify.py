"""Does an environment's `step` do what its table says?

We play it at random, along the planned policy (which gets where random play rarely does), and by
the least tried action. Every step must be one that the table allows, and the frequencies must fit.
"""

import math
from collections.abc import Callable

import numpy as np

from bellmark.core.arrays import Floats, Ints, owners, reduce_rows
from bellmark.core.live import Session
from bellmark.core.model import Model
from bellmark.core.task import Task
from bellmark.planning.solution import find_optimum

_SURPRISE = math.log(1e12)  # an honest table fails any one test with a chance of about 1e-12
_REWARD_DIGITS = 1e-6  # an environment may return the table's reward in single precision


class Mismatch(Exception):
    """The text says how the environment departs from its table."""


def verify(model: Model, session: Session, steps: int, episode_limit: int) -> None:
    """Take about `steps` steps in each of the three ways, and raise Mismatch at any disagreement."""
    generator = np.random.default_rng(0)
    tried = np.where(model.available, 0.0, np.inf)
    planned = find_optimum(Task(model, discount=0.99), 1e-6).policy.actions

    def at_random(state: int) -> int:
        choices = np.flatnonzero(model.available[state])
        return int(choices[int(generator.random() * len(choices))])

    def least_tried(state: int) -> int:
        return int(np.argmin(tried[state] + generator.random(model.n_actions)))

    seen, started = np.zeros(len(model._outcomes.reward)), np.zeros(model.n_states)

    def reset() -> int:
        state = session.reset(None if started.any() else 0)
        if model.start[state] == 0:
            raise Mismatch(f"reset() gave state {model._states.name(state)}, which its start distribution rules out")
        started[state] += 1
        return state

    walkers: list[Callable[[int], int]] = [lambda state: int(planned[state]), at_random, least_tried]
    for choose in walkers:
        length = 0
        for _ in range(steps):
            if length == 0:
                state = reset()
            if session.available is not None and (session.available != model.available[state]).any():
                raise Mismatch(f"the actions it offers in state {model._states.name(state)} are not those in its table")
            action = choose(state)
            tried[state, action] += 1
            entry = _explain(model, state, action, *session.step(action))
            seen[entry] += 1
            state = int(model._outcomes.next_state[entry])
            length = 0 if model._outcomes.terminated[entry] else (length + 1) % episode_limit
    for _ in range(steps // 5):
        reset()

    starts = np.flatnonzero(model.start)
    if not _fits(np.array([0, len(starts)]), model.start[starts], started[starts]):
        raise Mismatch("reset() does not follow its start distribution")
    if not _fits(model._outcomes.offsets, model._outcomes.probability, seen):
        raise Mismatch("the outcomes of step() do not have the probabilities that its table gives them")


def _explain(
    model: Model, state: int, action: int, next_state: int, reward: float, terminated: bool, truncated: bool
) -> int:
    """The outcome in the table that this step was."""
    if truncated and not terminated:
        raise Mismatch("its step() truncates episodes by itself, which a table cannot express")
    outcomes, pair = model._outcomes, state * model.n_actions + action
    gaps = {
        entry: abs(outcomes.reward[entry] - reward)
        for entry in range(outcomes.offsets[pair], outcomes.offsets[pair + 1])
        if outcomes.next_state[entry] == next_state and outcomes.terminated[entry] == terminated
    }
    if gaps and min(gaps.values()) <= _REWARD_DIGITS * abs(reward):
        return min(gaps, key=gaps.__getitem__)
    raise Mismatch(
        f"in state {model._states.name(state)}, step({model._actions.name(action)}) gave state "
        f"{model._states.name(next_state)}, reward {reward:g} and terminated={terminated}, "
        "which its table does not list"
    )


def _fits(offsets: Ints, probability: Floats, counts: Floats) -> bool:
    """Whether `counts` could be draws from each row's probabilities, by Bernstein's inequality.

    Each outcome is tested alone. Then all are pooled, to catch a bias that is spread over many rows:
    toward the likelier outcomes, or toward those listed first.
    """
    row = owners(offsets)

    def by_row(values: Floats) -> Floats:
        return reduce_rows(np.add, offsets, values, 0)[row]

    def plausible(excess: Floats, variance: Floats) -> bool:
        return bool((np.abs(excess) <= np.sqrt(2 * _SURPRISE * variance) + 2 * _SURPRISE / 3).all())

    expected = by_row(counts) * probability
    place = (np.arange(len(row)) - offsets[row]) / np.diff(offsets)[row]
    pooled = [feature - by_row(probability * feature) for feature in (probability, place)]
    return plausible(counts - expected, expected * np.abs(1 - probability)) and all(
        plausible(counts @ feature, expected @ feature**2) for feature in pooled
    )
