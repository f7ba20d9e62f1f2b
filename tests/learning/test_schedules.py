import numpy as np
import pytest

import bellmark as bm
from tests.support import sure, task_of


@pytest.mark.parametrize(
    ("schedule", "values"),
    [
        (bm.LinearDecay(1.0, 0.2, over=0.5), [1, 0.6, 0.2, 0.2]),
        (bm.ExponentialDecay(1.0, 0.01, over=0.5), [1, 0.1, 0.01, 0.01]),
        (bm.Piecewise([0.3, 0.2, 0], at=[0.25, 0.75]), [0.3, 0.2, 0.2, 0]),
    ],
)
def test_values_by_the_share_of_the_budget(schedule, values):
    assert [schedule(spent) for spent in (0, 0.25, 0.5, 1)] == pytest.approx(values)


@pytest.mark.parametrize(
    ("budget", "step_sizes"), [({"episodes": 2}, [0.5, 0.5, 0.25, 0.25]), ({"steps": 4}, [0.5, 0.375, 0.25, 0.125])]
)
def test_a_schedule_moves_with_the_unit_of_the_budget(budget, step_sizes):
    learner = bm.QLearning(alpha=bm.LinearDecay(0.5, 0), gamma=0)
    trained = bm.train(task_of({0: {0: sure(0, 1)}}, time_limit=2), learner, seeds=1, **budget)
    assert 1 - trained.q[0, 0, 0] == pytest.approx(np.prod(1 - np.array(step_sizes)))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: bm.LinearDecay(1, 0, over=1000), "share of the budget"),
        (lambda: bm.ExponentialDecay(1, 0), "never reaches 0"),
        (lambda: bm.Piecewise([1, 0], at=[]), "2 values need 1"),
        (lambda: bm.Piecewise([1, 0, 1], at=[0.5, 0.2]), "rising"),
        (lambda: bm.QLearning(epsilon=bm.LinearDecay(2, 0)), "epsilon"),
        (lambda: bm.Uniform(1, 0), "wrong way round"),
    ],
)
def test_a_bad_schedule_is_refused(make, message):
    with pytest.raises(bm.BellmarkError, match=message):
        make()
