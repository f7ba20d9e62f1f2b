"""How a world declares that a setting is a reward, which lets `tipping` find every point instead of searching."""

from collections.abc import Callable
from typing import TypeVar
from weakref import WeakKeyDictionary

Maker = TypeVar("Maker", bound=Callable[..., object])

# Not an attribute of the function, which `functools.wraps` would copy to a wrapper that may change the setting.
_DECLARED: WeakKeyDictionary[Callable[..., object], frozenset[str]] = WeakKeyDictionary()


def linear_in(*settings: str) -> Callable[[Maker], Maker]:
    """Each of `settings` may be any number, changes nothing but rewards, and changes those linearly."""

    def declare(maker: Maker) -> Maker:
        _DECLARED[maker] = frozenset(settings)
        return maker

    return declare


def linear_in_grid_rewards(maker: Maker) -> Maker:
    return linear_in("step_reward", "goal_reward", "hole_reward")(maker)


def linear_settings(maker: object) -> frozenset[str]:
    return next((settings for declared, settings in _DECLARED.items() if declared is maker), frozenset())
