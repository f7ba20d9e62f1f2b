"""The one training loop. Compiled, it runs on a model; as it stands, on a live environment."""

from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import Any, NamedTuple

from bellmark.core import replay
from bellmark.core.arrays import Floats, Ints
from bellmark.core.random import Stream
from bellmark.core.replay import experience, replay_count
from bellmark.jit import kernel, unsigned
from bellmark.learning.contract import Learner, Now, Step
from bellmark.learning.schedules import value_at


class Plan(NamedTuple):
    """What is fixed for a whole training. `budget` counts steps if `in_steps`, and else episodes."""

    alpha: Floats
    epsilon: Floats
    budget: int
    in_steps: bool
    time_limit: int
    discount: float


class Position(NamedTuple):
    """Where the loop stopped, so that it can go on in mid-episode. `length` is 0 between episodes."""

    steps: int = 0
    episodes: int = 0
    length: int = 0
    state: int = 0
    action: int = 0
    total: float = 0.0
    weight: float = 1.0


Loop = Callable[[Any, Any, Stream, Plan, Position, int, Floats, Ints], tuple[Any, ...]]


def make_loop(
    kind: type[Learner],
    reset: Callable[[Any], int],
    step: Callable[[Any, int, int], tuple[int, float, bool, bool]],
    replays: bool,
) -> Loop:
    """Close over a rule's functions and an environment's. Passing them as arguments would miss the cache.

    With `replays`, the world is a machine task, and the learner is given each experience in `world.replay`.
    """
    act, update, needs_next_action = kind._act, kind._update, kind._needs_next_action

    def loop(
        memory: Any,
        world: Any,
        stream: Stream,
        plan: Plan,
        at: Position,
        last_step: int,
        returns: Floats,
        lengths: Ints,
    ) -> tuple[Any, ...]:
        """Learn until step `last_step`, or until finished episodes have filled `returns` and `lengths`."""
        steps, episodes, length, total, weight = at.steps, at.episodes, at.length, at.total, at.weight
        state, action = unsigned(at.state), unsigned(at.action)
        while steps < last_step and episodes - at.episodes < len(returns):
            # The schedules move with each unit of the budget: a step, or an episode.
            spent = (steps if plan.in_steps else episodes) / plan.budget
            now = Now(value_at(plan.alpha, spent), value_at(plan.epsilon, spent), stream)
            pause = steps + 1 if plan.in_steps else last_step
            if length == 0:
                state, total, weight = reset(world), 0.0, 1.0
                if needs_next_action:
                    action = act(memory, state, now)
            while steps < pause:
                if not needs_next_action:
                    action = act(memory, state, now)
                next_state, reward, terminated, cut = step(world, state, action)
                steps += 1
                length += 1
                total += weight * reward
                weight *= plan.discount
                truncated = not terminated and (cut or length >= plan.time_limit)
                next_action = act(memory, next_state, now) if needs_next_action and not terminated else action
                if replays:
                    for index in range(replay_count(world.replay)):
                        possible, origin, paid, result, ended = experience(world.replay, index)
                        if possible:
                            update(
                                memory,
                                Step(origin, action, paid, result, next_action, ended, truncated and not ended),
                                now,
                            )
                else:
                    update(memory, Step(state, action, reward, next_state, next_action, terminated, truncated), now)
                state, action = next_state, next_action
                if terminated or truncated:
                    returns[episodes - at.episodes] = total
                    lengths[episodes - at.episodes] = length
                    episodes += 1
                    length = 0
                    break
        return steps, episodes, length, state, action, total, weight

    return loop


@cache
def compiled_loop(kind: type[Learner], world: ModuleType) -> Loop:
    """`world` is the module with the `reset` and `step` of one kind of sampler."""
    return kernel(
        make_loop(kind, world.reset, world.step, world is replay),
        name=f"{kind.__name__}_{world.__name__.rpartition('.')[2]}",
    )
