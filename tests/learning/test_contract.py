"""What every learner must do."""

import random

import gymnasium as gym
import numpy as np
import pytest

import bellmark as bm
from bellmark.core.random import Purpose, new_stream
from bellmark.core.sampler import ModelSession
from bellmark.learning.agent import Budget, new_agent
from bellmark.learning.catalogue import built_in_learners
from tests.support import load, sure, task_of

pytestmark = pytest.mark.parametrize("kind", built_in_learners().values())

# Only action 2 is available in state 1, and it costs: an unavailable action left at 0 would look better.
NARROW = {0: {0: sure(1, -1), 1: sure(1, -2)}, 1: {2: [(0.5, 0, -1, False), (0.5, 1, -3, True)]}}


class SameDraws(gym.Env):
    """A live environment that draws what the compiled sampler draws for `seed`."""

    def __init__(self, model, seed):
        self.observation_space = gym.spaces.Discrete(model.n_states)
        self.action_space = gym.spaces.Discrete(model.n_actions)
        self.model, self.training_seed = model, seed

    def info(self):
        return {"available_actions": np.flatnonzero(self.session.available)}

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self.session = ModelSession(self.model)
            self.session._sampler.stream[:] = new_stream(self.training_seed, Purpose.ENVIRONMENT)
        return self.session.reset(None), self.info()

    def step(self, action):
        assert self.session.available[action]
        return *self.session.step(action), self.info()


@pytest.mark.parametrize("budget", [{"episodes": 40}, {"steps": 1500}])
@pytest.mark.parametrize("world", ["taxi", "narrow"])
def test_compiled_and_plain_give_the_same_table_from_the_same_draws(kind, world, budget):
    task = load("Taxi-v4", is_rainy=True) if world == "taxi" else task_of(NARROW, time_limit=3)
    learner = kind(alpha=bm.ExponentialDecay(0.5, 0.1), q_init=bm.Uniform(0, 1) if world == "narrow" else 0)
    compiled = bm.train(task, learner, seeds=[7], **budget)
    plain = bm.train(bm.load(SameDraws(task.model, 7), time_limit=task.time_limit), learner, seeds=[7], **budget)
    assert np.array_equal(compiled.q, plain.q)
    assert np.array_equal(compiled.returns[0], plain.returns[0])
    assert np.array_equal(compiled.lengths[0], plain.lengths[0])


def test_a_seed_is_the_same_alone_among_others_on_two_workers_and_in_a_run(kind):
    task = load("FrozenLake-v1")
    alone = bm.train(task, kind(), episodes=3000, seeds=[5], workers=1).q[0]
    among = bm.train(task, kind(), episodes=3000, seeds=[9, 5, 0], workers=1).q
    assert among[1].tobytes() == alone.tobytes() != among[0].tobytes()
    assert bm.train(task, kind(), episodes=3000, seeds=8, workers=2).q[5].tobytes() == alone.tobytes()
    assert bm.run(task, kind(), episodes=3000, seeds=[1, 5], workers=2).learners[0].q[1].tobytes() == alone.tobytes()


def test_where_chunks_end_changes_nothing(kind):
    task, budget = load("Taxi-v4", is_rainy=True), Budget(3000, "steps")
    with new_agent(task, kind(), budget, 3) as agent:
        for goal in [*range(1, 3000, 7), 3000]:
            agent.train_until(goal, lambda: None)
    assert np.array_equal(agent.learned().q, bm.train(task, kind(), steps=3000, seeds=[3]).q[0])


def test_the_same_seed_twice_on_a_real_environment_and_no_global_randomness(kind):
    before = random.getstate(), np.random.get_state()[1].tobytes()  # noqa: NPY002
    task = load("FrozenLake-v1", live=True, reward_schedule=(1, -1, -0.1))
    first, other, again = (bm.train(task, kind(), episodes=60, seeds=[seed]).q for seed in (1, 2, 1))
    assert first.tobytes() == again.tobytes() != other.tobytes()
    assert (random.getstate(), np.random.get_state()[1].tobytes()) == before  # noqa: NPY002


def test_it_bootstraps_through_a_time_limit(kind):
    trained = bm.train(task_of({0: {0: sure(0, 1)}}, time_limit=5), kind(alpha=0.1, gamma=0.9), episodes=2000, seeds=1)
    assert trained.q[0, 0, 0] == pytest.approx(1 / (1 - 0.9))


def test_an_outcome_that_both_terminates_and_hits_the_limit_terminates(kind):
    task = task_of({0: {0: sure(0, 1, True)}}, time_limit=1)
    assert bm.train(task, kind(alpha=0.1, gamma=0.9), episodes=2000, seeds=1).q[0, 0, 0] == pytest.approx(1)


def test_unavailable_actions_hold_minus_inf_and_are_never_taken(kind):
    task = task_of(NARROW)
    trained = bm.train(task, kind(), episodes=500, seeds=1)
    assert np.array_equal(np.isfinite(trained.q[0]), task.model.available)
    assert np.isneginf(trained.q[0][~task.model.available]).all()
    assert trained.policies[0].actions.tolist() == [0, 2]
