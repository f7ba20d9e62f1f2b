"""Other planners, each prepared for a model so that only its solving is timed."""

from collections.abc import Callable

import numpy as np
import stormpy
from quantecon.markov import DiscreteDP

from benchmarks.models import Arrays

Solver = Callable[[], Callable[[], np.ndarray]]
"""Solves, and gives a function that copies the values out, which is not timed."""


def quantecon(arrays: Arrays, tolerance: float, method: str, **settings: int) -> Solver:
    states, actions = np.indices(arrays.R.shape).reshape(2, -1)
    problem = DiscreteDP(arrays.R.ravel(), arrays.P, arrays.discount, states, actions)
    # Its epsilon is for the policy. The values are within half of it.
    rounds = 100 if method == "pi" else 10**6  # its policy iteration can cycle among ties
    return lambda: problem.solve(method, epsilon=2 * tolerance, max_iter=rounds, **settings).v.copy


def storm(arrays: Arrays, tolerance: float) -> Solver:
    """Sound mode, to an absolute tolerance. A discount is a chance of moving to a sink, and rewards have one sign."""
    count, actions = arrays.R.shape
    ends = (arrays.R == 0).all(axis=1) & (
        arrays.P[np.arange(count * actions), np.arange(count).repeat(actions)] > 1 - 1e-9
    ).reshape(count, -1).all(axis=1)
    builder = stormpy.datastructures.SparseMatrixBuilder(force_dimensions=False, has_custom_row_grouping=True)
    offsets, targets, chances = (
        arrays.P.indptr.tolist(),
        arrays.P.indices.tolist(),
        (arrays.discount * arrays.P.data).tolist(),
    )
    for row in range(count * actions + 1):
        if row % actions == 0:
            builder.new_row_group(row)
        for entry in range(offsets[row], offsets[min(row + 1, count * actions)]):
            builder.add_next_value(row, targets[entry], chances[entry])
        if row == count * actions or arrays.discount < 1:
            builder.add_next_value(row, count, 1.0 if row == count * actions else 1 - arrays.discount)
    labels = stormpy.models.StateLabeling(count + 1)
    for label, states in ("init", [0]), ("end", [*np.flatnonzero(ends).tolist(), count]):
        labels.add_label(label)
        for state in states:
            labels.add_label_to_state(label, state)
    sign = -1 if arrays.R.max() <= 0 else 1
    rewards = stormpy.models.SparseRewardModel(
        optional_state_action_reward_vector=[*np.abs(arrays.R).ravel().tolist(), 0.0]
    )
    model = stormpy.models.SparseMdp(stormpy.models.SparseModelComponents(builder.build(), labels, {"reward": rewards}))
    question = stormpy.parse_property(f'R{"max" if sign > 0 else "min"}=? [F "end"]')
    environment = stormpy.environments.sound()
    solver = environment.solver().min_max()
    solver.precision, solver.relative_termination_criterion = stormpy.Rational(tolerance), False

    def solve() -> Callable[[], np.ndarray]:
        result = stormpy.model_checking(model, question, environment=environment)
        return lambda: sign * np.array([result.get_value(state) for state in range(count)])

    return solve
