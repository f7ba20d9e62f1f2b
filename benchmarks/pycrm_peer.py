"""The speed of pycrm's tabular agents on its Letter World.

pycrm's wheel has the agents, machines and cross product, but not its examples. So the world is stated here
through pycrm's own base classes, with the example's rules, five-number observation and counts 0 to 5.
"""

import contextlib
import enum
import io
import time

import gymnasium as gym
import numpy as np
from pycrm.agents.tabular.cql import CounterfactualQLearningAgent
from pycrm.agents.tabular.ql import QLearningAgent
from pycrm.automaton import CountingRewardMachine
from pycrm.crossproduct import CrossProduct
from pycrm.label import LabellingFunction

TIME_LIMIT = 500
COUNTS = 6
CONFIGURATIONS = 2 * COUNTS
"""How many the counterfactual agent replays for each ground step: every count in both states that go on."""

Letter = enum.Enum("Letter", "A B C")
_MOVES = ((0, 1), (0, -1), (-1, 0), (1, 0))
# By state and condition: the next state, the change in the counter, and the reward.
_RULES = {
    0: {"A / (-)": (0, (1,), -0.1), "B / (-)": (1, (0,), -0.1), "/ (-)": (0, (0,), -0.1)},
    1: {"C / (NZ)": (1, (-1,), -0.1), "C / (Z)": (-1, (0,), 1.0), "/ (-)": (1, (0,), -0.1)},
}


class Ground(gym.Env):
    """Plain Python, so that the time measured is pycrm's own."""

    def __init__(self) -> None:
        self.observation_space = gym.spaces.Box(0, 6, (3,), np.int32)
        self.action_space = gym.spaces.Discrete(len(_MOVES))
        self.steps = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = 0, 1, 3
        return np.array(self.state), {}

    def step(self, action):
        (turned, row, column), (down, right) = self.state, _MOVES[action]
        row, column = min(max(row + down, 0), 2), min(max(column + right, 0), 6)
        if (turned, row, column) == (0, 1, 1):
            turned = int(self.np_random.random() < 0.5)
        self.state = turned, row, column
        self.steps += 1
        return np.array(self.state), 0.0, False, False, {}


class Letters(LabellingFunction):
    @LabellingFunction.event
    def letter(self, observation, action, next_observation):
        return _SHOWN.get(tuple(next_observation.tolist()))


_SHOWN = {(0, 1, 1): Letter.A, (1, 1, 1): Letter.B, (1, 1, 5): Letter.C}


class LetterMachine(CountingRewardMachine):
    u_0, c_0 = 0, (0,)

    def __init__(self) -> None:
        super().__init__(env_prop_enum=Letter)

    def _get_state_transition_function(self):
        return _column(0)

    def _get_counter_transition_function(self):
        return _column(1)

    def _get_reward_transition_function(self):
        return _column(2)

    def sample_counter_configurations(self):
        return [(count,) for count in range(COUNTS)]


def _column(index: int) -> dict:
    return {state: {condition: rule[index] for condition, rule in row.items()} for state, row in _RULES.items()}


class LetterProduct(CrossProduct):
    def __init__(self, ground: gym.Env) -> None:
        super().__init__(ground, LetterMachine(), Letters(), TIME_LIMIT)
        self.observation_space = gym.spaces.Box(0, TIME_LIMIT, (5,), np.int64)
        self.action_space = ground.action_space

    def _get_obs(self, ground_obs, u, c):
        return np.array([*ground_obs.tolist(), u, *c])

    def to_ground_obs(self, obs):
        return obs[:3]


def plain_rate(seconds: float) -> float:
    """Ground steps a second of pycrm's Q-learning."""
    return _rate(QLearningAgent, seconds)


def counterfactual_rate(seconds: float) -> float:
    """Ground steps a second of pycrm's counterfactual Q-learning."""
    return _rate(CounterfactualQLearningAgent, seconds)


def _rate(kind: type[QLearningAgent], seconds: float) -> float:
    ground = Ground()
    agent = kind(LetterProduct(ground), epsilon=0.1, learning_rate=0.1, discount_factor=0.99)
    with contextlib.redirect_stderr(io.StringIO()):  # each call draws a progress bar
        agent.learn(1)
        ground.steps, episodes, elapsed = 0, 1, 0.0
        while elapsed < seconds or not ground.steps:
            began = time.perf_counter()
            agent.learn(episodes)
            taken = time.perf_counter() - began
            elapsed += taken
            if taken < seconds / 10:  # few and long calls, so that setting up the bar does not count against pycrm
                episodes *= 2
    return ground.steps / elapsed
