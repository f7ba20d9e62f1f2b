"""`train`: one learner on many seeds."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bellmark.core.arrays import Floats, Ints
from bellmark.core.display import Displayed
from bellmark.core.model import Model
from bellmark.core.policy import Choices, Policy
from bellmark.core.task import Task, as_task
from bellmark.errors import BellmarkError, check_count
from bellmark.learning.agent import Agent, Budget, new_agent
from bellmark.learning.contract import Learner, check_learner
from bellmark.learning.workers import work_through, worker_count

DEFAULT_SEEDS = 30
DEFAULT_LIVE_SEEDS = 5
MAX_SEEDS = 100_000
MAX_TABLE_BYTES = 16 * 2**30


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Trained(Displayed):
    """What `train` returns. Every sequence has one entry for each of `seeds`."""

    learner: Learner
    seeds: tuple[int, ...]
    policies: list[Policy]
    """The greedy policies."""
    q: Floats
    """Action values by seed, row and action. An unavailable action holds -inf."""
    observations: list[Any]
    """The observation of each row of `q`."""
    steps: Ints
    returns: list[Floats]
    """The return of each finished training episode, under the task's discount."""
    lengths: list[Ints]

    def __repr__(self) -> str:
        return f"<Trained: {self.learner!r} on {len(self.seeds)} seeds>"


def seed_list(seeds: int | Iterable[int] | None, task: Task) -> tuple[int, ...]:
    """A count n means the seeds 0 to n - 1."""
    if seeds is None:
        seeds = DEFAULT_LIVE_SEEDS if task.model is None else DEFAULT_SEEDS
    if not isinstance(seeds, Iterable) or isinstance(seeds, str):
        return tuple(range(check_count("seeds", seeds, 1, MAX_SEEDS)))
    listed = tuple(
        check_count("Each seed", seed, 0, 2**63 - 1) for _, seed in zip(range(MAX_SEEDS + 1), seeds, strict=False)
    )
    check_count("The number of seeds", len(listed), 1, MAX_SEEDS)
    for seed, count in Counter(listed).items():
        if count > 1:
            raise BellmarkError(f"Seed {seed} is listed twice, which would understate the spread. List it once.")
    return listed


def prepare(task: Task, learners: Iterable[Learner], budget: Budget, seeds: int, workers: int | None) -> int:
    """Check that the job fits, compile before fanning out, and return the number of threads to use."""
    threads, learners = worker_count(workers), list(learners)
    tables = 8 * len(task._states) * len(task._actions)
    size = len(learners) * seeds * (tables + (12 * budget.size if budget.unit == "episodes" else 0))
    if size > MAX_TABLE_BYTES:
        raise BellmarkError(
            f"The tables and episode records would take {size / 2**30:,.0f} GB, and the limit is "
            f"{MAX_TABLE_BYTES // 2**30} GB. Use fewer seeds, learners or episodes."
        )
    if task.model is None:
        return 1  # Python code holds the GIL, so threads would gain nothing
    for learner in learners:
        Agent(task, learner, budget, 0, None).compile()
    return threads


def train(
    task: Task | Model,
    learner: Learner,
    *,
    episodes: int | None = None,
    steps: int | None = None,
    seeds: int | Iterable[int] | None = None,
    workers: int | None = None,
) -> Trained:
    """Train `learner` once for each seed: compiled on a model, or in plain Python on a live task.

    The budget is `episodes` (20,000 by default) or `steps`. `seeds` is a count or a list: 30 by
    default, and 5 when live. `workers` is the number of threads, by default one for each core; it
    never changes the result. Without a time limit, episodes are truncated at 1,000 steps.
    """
    problem, budget = as_task(task), Budget.of(episodes, steps)
    listed = seed_list(seeds, problem)
    threads = prepare(problem, [check_learner(learner)], budget, len(listed), workers)
    states, actions = problem._states, problem._actions
    q, taken = np.empty((len(listed), len(states), len(actions))), np.empty(len(listed), dtype=np.int64)
    policies: dict[int, Policy] = {}
    histories: dict[int, tuple[Floats, Ints]] = {}

    def train_one(index: int, pulse: Callable[[], None]) -> None:
        with new_agent(problem, learner, budget, listed[index]) as agent:
            agent.train_until(budget.size, pulse)
        policies[index] = Policy(Choices.deterministic(agent.greedy()), states, actions)
        q[index], taken[index], histories[index] = agent.q(), agent.steps, agent.history()

    indices = range(len(listed))
    work_through(indices, train_one, threads, tick=lambda: None)
    return Trained(
        learner=learner,
        seeds=listed,
        policies=[policies[index] for index in indices],
        q=q,
        observations=[states.encode(row) for row in range(len(states))],
        steps=taken,
        returns=[histories[index][0] for index in indices],
        lengths=[histories[index][1] for index in indices],
    )
