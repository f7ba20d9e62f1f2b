"""Learners that keep a table of action values and act epsilon-greedily on it."""

from collections.abc import Sized
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bellmark.core.arrays import Bools, Floats
from bellmark.core.random import Purpose, Stream, below, new_stream, uniform
from bellmark.errors import BellmarkError, check_number
from bellmark.jit import inline, unsigned
from bellmark.learning.contract import Learner, Now, setting

_UNROLLED = range(4, 9)


@dataclass(frozen=True)
class Uniform:
    """As `q_init`: each action value starts at a random number in [`low`, `high`)."""

    low: float = 0.0
    high: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "low", check_number("low", self.low, -1e100, 1e100))
        object.__setattr__(self, "high", check_number("high", self.high, -1e100, 1e100))
        if self.low > self.high:
            raise BellmarkError(f"{self} has its ends the wrong way round. Put the lower first.")

    def __str__(self) -> str:
        return f"uniform({self.low!r},{self.high!r})"


class Table(NamedTuple):
    """`q` is states by actions. An unavailable action holds -inf, so it is never the best.

    Only the length of `actions` matters. A tuple's length is part of its type, which lets the
    compiler unroll the loops over actions, at the price of compiling once for each such length.
    """

    q: Floats
    gamma: float
    actions: Sized


@inline
def best_value(table: Table, state: int) -> float:
    best: float = table.q[state, 0]
    for action in range(1, len(table.actions)):
        value = table.q[state, unsigned(action)]
        best = value if value > best else best
    return best


@inline
def mean_value(table: Table, state: int) -> float:
    """The mean over the available actions."""
    total = 0.0
    for action in range(len(table.actions)):
        total += table.q[state, unsigned(action)]
    if total > -np.inf:
        return total / len(table.actions)
    total, count = 0.0, 0
    for action in range(len(table.actions)):
        value = table.q[state, unsigned(action)]
        if value != -np.inf:
            total += value
            count += 1
    return total / max(count, 1)


@inline
def random_action(table: Table, state: int, stream: Stream) -> int:
    while True:
        action = below(stream, len(table.actions))
        if table.q[state, action] != -np.inf:
            return action


@inline
def greedy_action(table: Table, state: int, stream: Stream) -> int:
    """A best action, with ties broken at random."""
    q = table.q
    best, chosen, ties = best_value(table, state), unsigned(0), 0
    for action in range(len(table.actions)):
        is_best = q[state, unsigned(action)] >= best
        chosen = unsigned(action) if is_best else chosen
        ties += is_best
    if ties > 1:
        skip = below(stream, ties)
        for action in range(len(table.actions)):
            if q[state, unsigned(action)] >= best:
                if skip == 0:
                    return unsigned(action)
                skip -= unsigned(1)
    return chosen


@dataclass(frozen=True, kw_only=True)
class ActionValueLearner(Learner):
    q_init: float | Uniform = setting(0.0, "starting action values: a number or uniform(low,high)")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.q_init, Uniform):
            object.__setattr__(self, "q_init", check_number("q_init", self.q_init, -1e100, 1e100))

    def _new_memory(self, available: Bools, seed: int) -> Table:
        values: float | Floats
        if isinstance(self.q_init, Uniform):
            generator = np.random.default_rng(new_stream(seed, Purpose.INITIAL_VALUES))
            values = generator.uniform(self.q_init.low, self.q_init.high, available.shape)
        else:
            values = self.q_init
        count = available.shape[1]
        actions = tuple(range(count)) if count in _UNROLLED else np.arange(count)
        return Table(np.where(available, values, -np.inf), self.gamma, actions)

    @staticmethod
    @inline
    def _act(table: Table, state: int, now: Now) -> int:
        if uniform(now.stream) < now.epsilon:
            return random_action(table, state, now.stream)
        return greedy_action(table, state, now.stream)

    def _restrict(self, table: Table, state: int, available: Bools) -> None:
        table.q[state, ~available] = -np.inf

    def _q(self, table: Table) -> Floats:
        return table.q
