"""What the training loop asks of a learner.

A learner is a frozen dataclass of settings. Its rule is two plain functions over its *memory*, a
NamedTuple of arrays and floats. They are compiled for a model and run as they stand on a live
environment, so they may use only what Numba can compile, and may allocate nothing.
"""

import re
from abc import ABC, abstractmethod
from dataclasses import MISSING, Field, dataclass, field, fields
from typing import Any, ClassVar, NamedTuple, TypeVar

from bellmark.core.arrays import Bools, Floats, Ints
from bellmark.core.policy import greedy_actions
from bellmark.core.random import Stream
from bellmark.errors import BellmarkError, brief, check_number, suggest
from bellmark.learning.schedules import LinearDecay, Schedule, check_rate

T = TypeVar("T")


class Step(NamedTuple):
    """One step of experience. An episode's last step has exactly one of the two flags set.

    `next_action` has a meaning only for a learner that `needs_next_action`, and not after termination.
    """

    state: int
    action: int
    reward: float
    next_state: int
    next_action: int
    terminated: bool
    truncated: bool


class Now(NamedTuple):
    """The current values of the schedules, and the agent's own random stream."""

    alpha: float
    epsilon: float
    stream: Stream


def setting(default: T, meaning: str) -> T:
    """Declare a setting once, for Python, the command line and `bellmark list`."""
    return field(default=default, metadata={"meaning": meaning})


@dataclass(frozen=True, kw_only=True)
class Learner(ABC):
    """The settings that every learner has, and the functions that the loop calls."""

    alpha: float | Schedule = setting(LinearDecay(0.3, 0.01, over=0.9), "step size")
    gamma: float = setting(0.99, "the learner's discount; it never changes the scoring")
    epsilon: float | Schedule = setting(LinearDecay(1.0, 0.05, over=0.5), "chance of a random action")

    counterfactual: bool = setting(False, "with a machine: learn from each step in every configuration")
    shaping: bool = setting(False, "with a machine: add potential-based shaping while learning")

    _off_policy: ClassVar[bool] = False
    """Whether its update is sound for a step that its own policy did not choose."""
    _needs_next_action: ClassVar[bool] = False
    """Whether the next action is chosen before the update, which then sees it, or after."""

    def __new__(cls, *arguments: Any, **settings: Any) -> Any:
        known = [declared.name for declared in fields(cls)]
        if arguments:
            raise BellmarkError(f"{cls.__name__} takes its settings by name, as in alpha=0.1.")
        for name in settings.keys() - set(known):
            raise BellmarkError(f"{learner_name(cls)} has no setting {brief(name)}.{suggest(name, known)}")
        return super().__new__(cls)

    def __post_init__(self) -> None:
        object.__setattr__(self, "alpha", check_rate("alpha", self.alpha))
        object.__setattr__(self, "gamma", check_number("gamma", self.gamma, 0, 1))
        object.__setattr__(self, "epsilon", check_rate("epsilon", self.epsilon))
        for name in ("counterfactual", "shaping"):
            if not isinstance(getattr(self, name), bool):
                raise BellmarkError(f"{name} must be true or false, not {brief(getattr(self, name))}.")
        if self.counterfactual and not self._off_policy:
            raise BellmarkError(
                f"{learner_name(type(self))} cannot learn counterfactually: its update follows the action that it "
                "takes next, and it takes none in the other configurations. Use q-learning or expected-sarsa."
            )
        if self.alpha == 0:
            raise BellmarkError("With alpha=0 nothing is learned. Choose a step size above 0, up to 1.")

    @abstractmethod
    def _new_memory(self, available: Bools, seed: int) -> Any:
        """What the agent knows before its first step. `available` is rows by actions."""

    @staticmethod
    @abstractmethod
    def _act(memory: Any, state: int, now: Now) -> int:
        """An available action to take while learning."""

    @staticmethod
    @abstractmethod
    def _update(memory: Any, step: Step, now: Now) -> None:
        """Learn from one step."""

    @abstractmethod
    def _restrict(self, memory: Any, state: int, available: Bools) -> None:
        """Take note of the actions that a live environment offers in a state, on first meeting it."""

    @abstractmethod
    def _q(self, memory: Any) -> Floats:
        """The action values, with -inf for unavailable actions."""

    def _greedy(self, memory: Any, available: Bools) -> Ints:
        return greedy_actions(self._q(memory), available)


def learner_name(kind: type) -> str:
    """The class name in lower case with hyphens: QLearning is q-learning."""
    return re.sub(r"(?<!^)(?=[A-Z])", "-", kind.__name__).lower()


def declared_settings(kind: type[Learner]) -> list[Field[Any]]:
    return [declared for declared in fields(kind) if declared.default is not MISSING]


def settings_of(learner: Learner) -> dict[str, Any]:
    """Each setting as a plain value, or as the text that the command line reads back."""
    values = {declared.name: getattr(learner, declared.name) for declared in fields(learner)}
    return {name: value if isinstance(value, int | float) else str(value) for name, value in values.items()}


def check_learner(learner: Any) -> Learner:
    if isinstance(learner, type) and issubclass(learner, Learner):
        raise BellmarkError(f"Pass a learner rather than its class: {learner.__name__}().")
    if not isinstance(learner, Learner):
        raise BellmarkError(f"Expected a learner such as bellmark.QLearning(), not {brief(learner)}.")
    return learner
