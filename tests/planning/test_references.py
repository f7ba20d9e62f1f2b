"""Figures from an independent implementation, which hold to the digits shown."""

import numpy as np
import pytest

import bellmark as bm
from tests.support import load

# name, settings, optimum, planned for gamma 0.99, random, optimum with no limit, and that with a discount of 0.99
GYMNASIUM = [
    ("Taxi-v4", {}, 7.93, 7.93, -771.090999, 7.93, 6.3274643),
    ("Taxi-v4", {"is_rainy": True}, 3.9545745, 3.9545745, -772.516509, 3.9545745, 2.2476293),
    ("FrozenLake-v1", {}, 0.7441903, 0.7401649, 0.0139398, 14 / 17, 0.5420259),
    ("FrozenLake-v1", {"is_slippery": False}, 1, 1, 0.0139398, 1, 0.9509900),
    ("FrozenLake8x8-v1", {}, 0.9132202, 0.8629554, 0.0019014, 1, 0.4146404),
    ("CliffWalking-v1", {}, -13, -13, None, -13, -12.2478977),
    ("CliffWalkingSlippery-v1", {}, -64.7091759, None, None, -64.7091759, -46.3526722),
]


@pytest.mark.parametrize(("name", "settings", "optimum", "planned", "random", "total", "discounted"), GYMNASIUM)
def test_gymnasium(name, settings, optimum, planned, random, total, discounted):
    task = load(name, **settings)
    model = task.model
    for each, expected in (task, optimum), (bm.Task(model), total), (bm.Task(model, discount=0.99), discounted):
        best = bm.solve(each)
        assert best.value == pytest.approx(expected, abs=5e-8)
        assert best.error_bound <= 1e-8
        assert bm.grade(each, best.policy).value == pytest.approx(expected, abs=5e-8)
    in_run = bm.run(task, bm.QLearning(), episodes=1, seeds=1)
    assert in_run.optimum.value == pytest.approx(optimum, abs=5e-8)
    if planned is not None:
        assert bm.grade(task, best.policy).value == pytest.approx(planned, abs=5e-8)
        assert in_run.learners[0].planned.value == pytest.approx(planned, abs=5e-8)
    if random is not None:
        uniform = bm.Policy.from_probabilities(np.full(model.available.shape, 1 / model.n_actions))
        digits = 5e-7 if random < -1 else 5e-8
        assert bm.grade(task, uniform).value == pytest.approx(random, abs=digits)
        assert in_run.random.value == pytest.approx(random, abs=digits)
