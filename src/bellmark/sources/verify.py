"""Does an environment's `step` do what its table says?

We play it at random, along the planned policy (which gets where random play rarely does), and by
the least tried action. Code that we do not know is also played along the task's own optimum, and for
as long as can be, which exposes a hidden count of steps.
Every step must be one that the table allows, and the frequencies must fit.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from bellmark.core.arrays import Floats, Ints, frozen, owners, reduce_rows
from bellmark.core.live import Session
from bellmark.core.model import Model
from bellmark.core.random import Purpose, new_stream
from bellmark.core.task import TRAINING_LIMIT, Task
from bellmark.errors import UndefinedValueError
from bellmark.planning.solution import find_optimum

_SURPRISE = math.log(1e12)  # an honest table fails any one test with a chance of about 1e-12
_REWARD_DIGITS = 1e-6  # an environment may return the table's reward in single precision
_LONGEST_EPISODE = 20_000

Walker = Callable[[int, int], int]
"""From a state and the time left to an action."""


class Mismatch(Exception):
    """The text says how the environment departs from its table."""


def verify(task: Task, session: Session, steps: int, *, thorough: bool) -> str:
    """Take about `steps` steps in each way, and say what that covered. Raises Mismatch at any disagreement."""
    model, generator = task._require_model("Verifying"), np.random.default_rng(0)
    tried = np.where(model.available, 0.0, np.inf)
    stream = new_stream(0, Purpose.EVALUATED_POLICY)

    def best_for(objective: Task) -> Walker:
        choices = find_optimum(objective, 1e-6).policy._choices
        return lambda state, time_left: choices.draw(state, time_left, stream) or 0

    def at_random(state: int, _: int) -> int:
        choices = np.flatnonzero(model.available[state])
        return int(choices[int(generator.random() * len(choices))])

    def least_tried(state: int, _: int) -> int:
        return int(np.argmin(tried[state] + generator.random(model.n_actions)))

    ordinary, cut = replace(model, _product=None, _view=None), task.time_limit or TRAINING_LIMIT
    walkers = [
        (best_for(Task(ordinary, discount=0.99)), cut, steps),
        (at_random, cut, steps),
        (least_tried, cut, steps),
    ]
    if thorough:
        whole = task.time_limit or _LONGEST_EPISODE
        lasting = replace(
            ordinary, _outcomes=model._outcomes._replace(reward=frozen(np.ones(len(model._outcomes.reward))))
        )
        walkers.append((best_for(Task(lasting, discount=0.999)), whole, max(steps, min(whole, _LONGEST_EPISODE))))
        with suppress(UndefinedValueError):
            walkers.append((best_for(task), whole, max(steps, min(whole, _LONGEST_EPISODE))))

    seen, started = np.zeros(len(model._outcomes.reward)), np.zeros(model.n_states)

    def reset() -> int:
        state = session.reset(None if started.any() else 0)
        if model.start[state] == 0:
            raise Mismatch(f"reset() gave state {model._states.name(state)}, which its start distribution rules out")
        started[state] += 1
        return state

    for choose, episode_limit, count in walkers:
        length = 0
        for _ in range(count):
            if length == 0:
                state = reset()
            if session.available is not None and (session.available != model.available[state]).any():
                raise Mismatch(f"the actions it offers in state {model._states.name(state)} are not those in its table")
            action = choose(state, episode_limit - length)
            tried[state, action] += 1
            next_state, reward, terminated, truncated = session.step(action)
            entries = _explain(model, state, action, next_state, reward, terminated or session.beyond, truncated)
            # A product's outcomes may differ only in their events, and then share the credit.
            entry, chances = entries[0], model._outcomes.probability[entries]
            seen[entries] += chances / chances.sum()
            state = int(model._outcomes.next_state[entry])
            length = 0 if model._outcomes.terminated[entry] else (length + 1) % episode_limit
    for _ in range(steps // 5):
        reset()

    starts = np.flatnonzero(model.start)
    if not _fits(np.array([0, len(starts)]), model.start[starts], started[starts]):
        raise Mismatch("reset() does not follow its start distribution")
    if not _fits(model._outcomes.offsets, model._outcomes.probability, seen):
        raise Mismatch("the outcomes of step() do not have the probabilities that its table gives them")
    covered = tried[model.available] > 0
    return f"{seen.sum():,.0f} steps, over {covered.sum():,} of {len(covered):,} state-action pairs"


def _explain(
    model: Model, state: int, action: int, next_state: int, reward: float, terminated: bool, truncated: bool
) -> list[int]:
    """The outcomes in the table that this step may have been."""
    if truncated and not terminated:
        raise Mismatch("its step() truncates episodes by itself, which a table cannot express")
    outcomes, pair = model._outcomes, state * model.n_actions + action
    gaps = {
        entry: abs(outcomes.reward[entry] - reward)
        for entry in range(outcomes.offsets[pair], outcomes.offsets[pair + 1])
        if outcomes.next_state[entry] == next_state and outcomes.terminated[entry] == terminated
    }
    if gaps and min(gaps.values()) <= _REWARD_DIGITS * abs(reward):
        return [entry for entry, gap in gaps.items() if gap == min(gaps.values())]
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
