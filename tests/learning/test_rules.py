from collections import Counter

import numpy as np
import pytest

import bellmark as bm
from bellmark.learning.contract import Now, Step
from tests.support import load

TEXTBOOK = {"gamma": 0.99, "epsilon": bm.LinearDecay(1.0, 0.05, over=0.5), "q_init": 0.0}


def table_of(learner, rows):
    table = learner._new_memory(np.isfinite(rows), seed=0)
    table.q[:] = rows
    return table


def now(alpha=0.5, epsilon=0.2):
    return Now(alpha, epsilon, np.zeros(1, dtype=np.uint64))


@pytest.mark.parametrize(
    ("kind", "next_row", "next_value"),
    [
        (bm.QLearning, [1, 4, 0, 2], 4),
        (bm.Sarsa, [1, 4, 0, 2], 2),
        (bm.ExpectedSarsa, [1, 4, 0, 2], 0.05 * 1 + 0.85 * 4 + 0.05 * 2),
        (bm.ExpectedSarsa, [1, 1, 0, 0], 0.45 + 0.45),  # the tied actions share the greedy 0.8
        (bm.ExpectedSarsa, [-np.inf, 4, -np.inf, 2], 0.9 * 4 + 0.1 * 2),
    ],
)
@pytest.mark.parametrize("ending", ["none", "truncated", "terminated"])
def test_one_update_worked_by_hand(kind, next_row, next_value, ending):
    table = table_of(kind(gamma=0.5), np.array([[6.0, 0, 0, 0], next_row]))
    kind._update(table, Step(0, 0, 10.0, 1, 3, ending == "terminated", ending == "truncated"), now())
    target = 10 + (0 if ending == "terminated" else 0.5 * next_value)
    assert table.q[0].tolist() == pytest.approx([(6 + target) / 2, 0, 0, 0])


@pytest.mark.parametrize(("epsilon", "shares"), [(0.0, [0.5, 0.5, 0, 0]), (0.4, [0.4, 0.4, 0.1, 0.1])])
def test_ties_break_at_random_while_learning(epsilon, shares):
    table, moment = table_of(bm.QLearning(), np.array([[1.0, 1, 0, 0]])), now(epsilon=epsilon)
    taken = Counter(bm.QLearning._act(table, 0, moment) for _ in range(10_000))
    assert [taken[action] / 10_000 for action in range(4)] == pytest.approx(shares, abs=0.02)


def result_of(name, learner, episodes, seeds=100):
    return bm.run(load(name), learner, episodes=episodes, seeds=seeds).learners[0]


# The figures below come from an independent implementation on 20 to 100 seeds, so they have margins.


def test_q_learning_on_taxi():
    learner = bm.QLearning(alpha=0.1, **TEXTBOOK)
    early, later, last = (result_of("Taxi-v4", learner, episodes, 50) for episodes in (500, 5000, 20_000))
    assert early.value.mean == pytest.approx(-190, abs=10)
    assert early.success.mean == pytest.approx(0.07, abs=0.025)
    assert later.value.median == pytest.approx(7.93)
    assert later.at_planned >= 0.85
    assert last.value.per_seed == pytest.approx([7.93] * 50)


def test_q_learning_on_the_frozen_lake():
    learner = bm.QLearning(alpha=0.05, **TEXTBOOK)
    early, last = (result_of("FrozenLake-v1", learner, episodes) for episodes in (1000, 20_000))
    assert (early.success.mean, early.success.sd) == pytest.approx((0.14, 0.12), abs=0.045)
    assert last.value.median == pytest.approx(0.7401649, abs=5e-8)
    assert last.at_planned >= 0.88


@pytest.mark.parametrize(
    ("kind", "training", "greedy"), [(bm.QLearning, -51, -13), (bm.Sarsa, -26, -17), (bm.ExpectedSarsa, -21, -15)]
)
def test_the_cliff(kind, training, greedy):
    learner = kind(alpha=0.5, gamma=1, epsilon=0.1)
    trained = bm.train(load("CliffWalking-v1"), learner, episodes=500, seeds=100)
    assert np.mean([returns[-100:] for returns in trained.returns]) == pytest.approx(training, abs=3)
    value = result_of("CliffWalking-v1", learner, 500).value
    assert value.median == greedy
    if kind is bm.Sarsa:
        assert np.mean(np.array(value.per_seed) < -17) == pytest.approx(0.2, abs=0.12)


@pytest.mark.parametrize("name", ["Taxi-v4", "FrozenLake-v1", "CliffWalking-v1"])
def test_the_defaults_close_95_percent_of_the_gap(name):
    results = bm.run(load(name), bm.QLearning())
    median = results.learners[0].value.median
    assert median - results.random.value >= 0.95 * (results.optimum.value - results.random.value)
    if name == "Taxi-v4":
        assert median == pytest.approx(7.93)
