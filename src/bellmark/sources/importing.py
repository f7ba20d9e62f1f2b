"""A Gymnasium environment's table, where it has one that can be trusted."""

from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np

from bellmark.core.labels import Labels
from bellmark.core.limits import check_size
from bellmark.core.live import Environment, layers
from bellmark.core.model import Model
from bellmark.core.table import NotATableError, read_table
from bellmark.errors import BellmarkError, brief
from bellmark.sources import known
from bellmark.sources.verify import Mismatch, verify

# These exact classes change nothing that an agent sees, except for the time limit, which we read.
_HARMLESS = (
    gym.Wrapper,
    gym.wrappers.TimeLimit,
    gym.wrappers.OrderEnforcing,
    gym.wrappers.PassiveEnvChecker,
    gym.wrappers.RecordEpisodeStatistics,
    gym.wrappers.RecordVideo,
    gym.wrappers.RenderCollection,
    gym.wrappers.HumanRendering,
)
_STEPS_FOR_GYMNASIUMS_OWN = 500
_STEPS_FOR_OTHERS = 10_000
_RESETS_TO_TRUST_ONE_START = 2_000


class NoModel(Exception):
    """The text says why the environment has to be run live."""


def spaces_of(env: Any, name: str) -> tuple[Labels, Labels]:
    """The labels of the observations and the actions."""
    actions, observations = getattr(env, "action_space", None), getattr(env, "observation_space", None)
    if not isinstance(actions, gym.spaces.Discrete):
        raise BellmarkError(
            f"{name} has the action space {brief(actions)}, and tabular learning needs a Discrete one. "
            "Continuous actions can be cut into a few with gymnasium.wrappers.DiscretizeAction."
        )
    if not isinstance(observations, gym.spaces.Discrete):
        raise BellmarkError(
            f"{name} has a {type(observations).__name__} observation space, and a Discrete one is needed. "
            "Wrap it in gymnasium.wrappers.DiscretizeObservation or TransformObservation."
        )
    check_size(int(observations.n), int(actions.n), name)
    states, moves = (
        Labels("state", int(observations.n), int(observations.start)),
        Labels("action", int(actions.n), int(actions.start)),
    )
    if _suspect_layer(env) is None:
        states = replace(states, meaning=known.state_meaning(env.unwrapped))
        moves = replace(moves, meaning=known.action_meaning(env.unwrapped))
    return states, moves


def import_model(env: Any, environment: Environment, episode_limit: int) -> Model:
    """The verified model of `env`. Raises NoModel if there is none, and ModelError if its numbers are wrong."""
    inner = env.unwrapped
    if getattr(inner, "P", None) is None:
        raise NoModel("it has no transition table (unwrapped.P)")
    if reason := _suspect_layer(env) or known.hidden_dynamics(inner):
        raise NoModel(reason)
    try:
        listing = read_table(inner.P, environment.observations, environment.actions)
    except NotATableError as error:
        raise NoModel(f"its unwrapped.P is not a transition table ({str(error).rstrip('.')})") from None
    model = Model._from_listing(listing, environment.observations, environment.actions, _start(inner, environment))
    steps = _STEPS_FOR_GYMNASIUMS_OWN if known.is_gymnasiums_own(inner) else _STEPS_FOR_OTHERS
    with environment.open(None, unwrapped=True) as session:
        try:
            verify(model, session, steps, episode_limit)
        except Mismatch as mismatch:
            raise NoModel(str(mismatch)) from None
    return model


def _suspect_layer(env: Any) -> str | None:
    """Code between the table and the agent. Sampling cannot rule out a rare change, so none is trusted."""
    *wrappers, inner = layers(env)
    for wrapper in wrappers:
        if type(wrapper) not in _HARMLESS:
            return f"the wrapper {type(wrapper).__name__} may change what its table says"
    base = known.gymnasium_base(inner)
    for method in ("step", "reset"):
        if any(method in vars(layer) for layer in layers(env)):
            return f"its {method}() has been replaced, and may not follow its table"
        if base is not None and getattr(type(inner), method) is not getattr(base, method):
            return f"{type(inner).__name__} overrides {base.__name__}.{method}(), and may not follow its table"
    return None


def _start(inner: Any, environment: Environment) -> Any:
    for attribute in ("initial_state_distrib", "isd"):
        if (start := getattr(inner, attribute, None)) is not None:
            return start
    with environment.open(None, unwrapped=True) as session:
        state = session.reset(0)
        untouched = session.env.np_random.bit_generator.state
        fixed = all(session.reset(None) == state for _ in range(_RESETS_TO_TRUST_ONE_START))
        if not (fixed and session.env.np_random.bit_generator.state == untouched):
            raise NoModel("it starts at random, and has no initial_state_distrib to say how")
    return np.arange(len(environment.observations)) == state
