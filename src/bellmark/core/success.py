"""What counts as a success. It is always stated, never guessed from rewards."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bellmark.core.arrays import Bools, Floats, Ints
from bellmark.core.labels import Labels
from bellmark.errors import BellmarkError, brief, suggest

_MOST_STATES_NAMED = 8


@dataclass(frozen=True)
class Success:
    """A verdict on an episode's last step.

    `judge` takes arrays of last states (numbers), last rewards and `terminated` flags. An episode
    that did not terminate was truncated. `true_state` reads the last state from a real environment,
    for a rule about states that a wrapper may hide.
    """

    description: str
    judge: Callable[[Ints, Floats, Bools], Bools]
    true_state: Callable[[Any], int] | None = None

    def __str__(self) -> str:
        return self.description

    def holds(self, state: int, reward: float, terminated: bool, env: Any) -> bool:
        """The verdict on one episode. `env` is the real environment, if there is one."""
        if self.true_state and env is not None:
            state = self.true_state(env)
        return bool(self.judge(np.array([state]), np.array([reward]), np.array([terminated]))[0])


POSITIVE = Success("terminating on a positive reward", lambda _, reward, terminated: terminated & (reward > 0))
TERMINATED = Success("terminating", lambda _, reward, terminated: terminated)
TRUNCATED = Success("lasting to the time limit", lambda _, reward, terminated: ~terminated)
_NAMED = {"positive": POSITIVE, "terminated": TERMINATED, "truncated": TRUNCATED}


def ending_in(numbers: Iterable[int], description: str, true_state: Callable[[Any], int] | None = None) -> Success:
    goals = np.array(list(numbers), dtype=np.int64)
    return Success(description, lambda state, _, terminated: terminated & np.isin(state, goals), true_state)


def success_rule(rule: Any, states: Labels) -> Success | None:
    """Read the `success` setting: a rule's name, a list of end states, a function, or None."""
    if rule is None or isinstance(rule, Success):
        return rule
    if isinstance(rule, str):
        if rule in _NAMED:
            return _NAMED[rule]
        if states.find(rule) is None:
            raise BellmarkError(f"success: there is no rule or state {brief(rule)}.{suggest(rule, _NAMED)}")
        rule = [rule]
    if callable(rule):
        return _from_function(rule, states)
    if not isinstance(rule, Iterable) or not (names := list(rule)):
        raise BellmarkError(
            f"success must be one of {', '.join(_NAMED)}, a list of end states or a function, not {brief(rule)}."
        )
    try:
        numbers = sorted({states.number(name) for name in names})
    except BellmarkError as error:
        raise BellmarkError(f"success: {error}") from None
    if len(numbers) > _MOST_STATES_NAMED:
        return ending_in(numbers, f"terminating in one of {len(numbers):,} listed states")
    return ending_in(numbers, "terminating in state " + " or ".join(str(states.name(n)) for n in numbers))


def _from_function(function: Callable[..., Any], states: Labels) -> Success:
    def verdict(state: int, reward: float, terminated: bool) -> bool:
        arguments = states.encode(state), reward, terminated, not terminated
        try:
            return bool(function(*arguments))
        except Exception as error:
            raise BellmarkError(
                f"The success function failed on {arguments}: {error!r}. "
                "It is called as success(observation, reward, terminated, truncated) on an episode's last step."
            ) from error

    def judge(state: Ints, reward: Floats, terminated: Bools) -> Bools:
        endings = list(zip(state.tolist(), reward.tolist(), terminated.tolist(), strict=True))
        verdicts = {ending: verdict(*ending) for ending in dict.fromkeys(endings)}
        return np.array([verdicts[ending] for ending in endings], dtype=bool)

    return Success(f"the function {getattr(function, '__name__', type(function).__name__)}", judge)
