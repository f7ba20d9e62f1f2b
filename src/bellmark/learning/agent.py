"""One learner with one seed, trained a chunk at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from bellmark.core import replay, sampler, view
from bellmark.core.arrays import Bools, Floats, Ints
from bellmark.core.labels import Labels
from bellmark.core.live import Session
from bellmark.core.random import Purpose, new_stream
from bellmark.core.replay import LEFT_RANGE, new_product_sampler, new_replay
from bellmark.core.sampler import new_sampler
from bellmark.core.task import TRAINING_LIMIT, Task
from bellmark.errors import BellmarkError, check_count
from bellmark.learning.contract import Learner
from bellmark.learning.live_worlds import LiveProduct, LiveWorld
from bellmark.learning.loop import Loop, Plan, Position, compiled_loop, make_loop
from bellmark.learning.schedules import as_pieces

DEFAULT_EPISODES = 20_000
MAX_EPISODES = 10**9
MAX_STEPS = 10**13

_CHUNK_SECONDS = 0.05
_CHUNK_EPISODES = 2**16


@dataclass(frozen=True)
class Budget:
    """How long each seed trains. `unit` is "episodes" or "steps"."""

    size: int
    unit: str

    @classmethod
    def of(cls, episodes: int | None, steps: int | None) -> "Budget":
        if steps is None:
            episodes = DEFAULT_EPISODES if episodes is None else episodes
            return cls(check_count("episodes", episodes, 1, MAX_EPISODES), "episodes")
        if episodes is not None:
            raise BellmarkError("Give the budget in episodes or in steps, not both.")
        return cls(check_count("steps", steps, 1, MAX_STEPS), "steps")


@dataclass(frozen=True)
class Learned:
    """What an agent ends with. `rows` are its observations, where it numbered them itself."""

    learner: Learner
    seed: int
    steps: int
    left_range: int
    q: Floats
    actions: Ints
    rows: Labels | None


class Agent:
    """Where a chunk ends has no effect on what is learned."""

    def __init__(self, task: Task, learner: Learner, budget: Budget, seed: int, session: Session | None) -> None:
        self._task, self._learner = task, learner
        self._plan = Plan(
            as_pieces(learner.alpha),
            as_pieces(learner.epsilon),
            budget.size,
            budget.unit == "steps",
            task.time_limit or TRAINING_LIMIT,
            task.discount,
        )
        self._stream = new_stream(seed, Purpose.AGENT)
        self._position = Position()
        self._returns: list[Floats] = [np.empty(0)]
        self._lengths: list[Ints] = [np.empty(0, dtype=np.int32)]
        self._world: Any
        self._loop: Loop
        self._seed, self._session, tabulated = seed, session, task._origin.tabulated
        stream, kind = new_stream(seed, Purpose.ENVIRONMENT), type(learner)
        replaying = partial(
            new_replay, counterfactual=learner.counterfactual, shaping=learner.shaping, gamma=learner.gamma
        )
        if task.model is not None:
            self._available, product, self._chunk = task._available_by_row, task.model._product, 2**12
            if product is not None:
                self._world = new_product_sampler(product, stream, replaying(product.tabulated, product.moves))
                self._loop = compiled_loop(kind, replay)
            elif task._view is not None:
                self._world = view.ViewSampler(
                    new_sampler(task.model, stream), task._view.row_of, np.zeros(1, np.uint32)
                )
                self._loop = compiled_loop(kind, view)
            else:
                self._world, self._loop, self._chunk = (
                    new_sampler(task.model, stream),
                    compiled_loop(kind, sampler),
                    2**16,
                )
            self._memory = learner._new_memory(self._available, seed)
        else:
            assert session is not None
            # A row is filled in when it is first met.
            self._available = np.zeros((len(task._states), len(task._actions)), dtype=bool)
            self._met: dict[int, bytes | None] = {}
            if tabulated is None:
                self._world = LiveWorld(session, seed, self._meet)
            else:
                self._world = LiveProduct(
                    session, seed, self._meet, tabulated, replaying(tabulated, tabulated.moves_on([]))
                )
            self._loop, self._chunk = (
                make_loop(kind, type(self._world).reset, type(self._world).step, tabulated is not None),
                1,
            )
            self._memory = learner._new_memory(~self._available, seed)

    def _make_room(self) -> None:
        """Where observations get rows as they are met, see that the next chunk cannot run out of them."""
        if self._session is not None and (rows := self._session.rows_needed(self._chunk)) > len(self._available):
            available = np.zeros((2 * rows, self._available.shape[1]), dtype=bool)
            memory = self._learner._new_memory(~available, self._seed)
            for old, new in zip((self._available, *self._memory), (available, *memory), strict=True):
                if isinstance(old, np.ndarray):
                    new[: len(old)] = old
            self._available, self._memory = available, memory

    def _meet(self, state: int, available: Bools | None) -> None:
        listed = None if available is None or available.all() else available.tobytes()
        if state not in self._met:
            self._met[state] = listed
            self._available[state] = True if available is None else available
            self._learner._restrict(self._memory, state, self._available[state])
        elif self._met[state] != listed:
            raise BellmarkError(
                f"info['available_actions'] differs between visits to observation {self.observations.text(state)}. "
                "A table cannot learn that: put whatever decides it into the observation."
            )

    @property
    def observations(self) -> Labels:
        """What the rows stand for. There may be spare rows after them."""
        return self._task._rows if self._session is None else self._session.labels()

    @property
    def spent(self) -> int:
        """How much of the budget is used."""
        return self._position.steps if self._plan.in_steps else self._position.episodes

    @property
    def steps(self) -> int:
        return self._position.steps

    @property
    def episodes(self) -> int:
        return self._position.episodes

    def train_until(self, goal: int, between_chunks: Callable[[], None]) -> None:
        """Train until `goal` of the budget is spent, calling back some twenty times a second."""
        while self.spent < goal:
            self._make_room()
            before, began = self._position, perf_counter()
            last_step = before.steps + self._chunk
            self._advance(min(last_step, goal) if self._plan.in_steps else last_step, goal - self.spent)
            if self._position.steps == last_step:
                quick = perf_counter() - began < _CHUNK_SECONDS
                self._chunk = self._chunk * 2 if quick else max(self._chunk // 2, 1)
            between_chunks()

    def compile(self) -> None:
        """Run no steps, which makes Numba compile the loop or load it."""
        self._advance(0, 0)

    def _advance(self, last_step: int, most_episodes: int) -> None:
        room = min(most_episodes, _CHUNK_EPISODES)
        returns, lengths = np.empty(room), np.empty(room, dtype=np.int32)
        before = self._position
        self._position = Position(
            *self._loop(self._memory, self._world, self._stream, self._plan, before, last_step, returns, lengths)
        )
        finished = self._position.episodes - before.episodes
        self._returns.append(returns[:finished].copy())
        self._lengths.append(lengths[:finished].copy())

    def history(self) -> tuple[Floats, Ints]:
        """The return and the length of each finished episode."""
        return np.concatenate(self._returns), np.concatenate(self._lengths)

    def learned(self) -> "Learned":
        observations = self.observations
        q, actions = self._learner._q(self._memory)[: len(observations)], self.greedy()[: len(observations)]
        own_rows = observations if self._session and self._session.discovery is not None else None
        left = int(self._world.replay.last[LEFT_RANGE]) if self._task._origin.tabulated else 0
        return Learned(self._learner, self._seed, self.steps, left, q, actions, own_rows)

    def greedy(self) -> Ints:
        """The greedy action in each row, or -1 where there is no action or the row was never met."""
        overflowed = self._available > np.isfinite(self._learner._q(self._memory))
        if overflowed.any():
            state = self.observations.text(int(np.nonzero(overflowed)[0][0]))
            raise BellmarkError(
                f"The action values overflowed in state {state}. Lower alpha ({self._learner.alpha}) or "
                f"gamma ({self._learner.gamma}), or scale the rewards down."
            )
        return self._learner._greedy(self._memory, self._available)


@contextmanager
def new_agent(task: Task, learner: Learner, budget: Budget, seed: int) -> Iterator[Agent]:
    if task.model is not None:
        yield Agent(task, learner, budget, seed, None)
    else:
        assert task._origin.environment is not None
        with (
            task._origin.environment.open(task.time_limit, known=task._states) as session,
            np.errstate(over="ignore", invalid="ignore"),
        ):
            yield Agent(task, learner, budget, seed, session)
