"""Modified policy iteration with span extrapolation, for discounted models that never end and mix fast.

In such a model the error of value iteration soon becomes the same in every state, and that constant
can be read off one step and removed (MacQueen, 1966; Puterman, 1994, section 6.6).
"""

import numpy as np

from bellmark.core.arrays import Floats, Ints
from bellmark.jit import kernel, unsigned
from bellmark.planning.backup import expectation
from bellmark.planning.system import EPS, System

_MOST_ROUNDS = 50
_MOST_SWEEPS = 60
_SLOW = 0.9  # sweeps that shrink the span less than this are not worth going on with


def extrapolate(system: System, guess: Floats | None, accuracy: float) -> tuple[Floats, bool]:
    """Values, and whether their residual is within `accuracy`."""
    values = np.zeros(system.end + 1) if guess is None else guess.copy()
    spare, choice = np.zeros_like(values), np.full(system.end, -1, dtype=np.int32)
    room = min(len(system.target), system.end * int(np.diff(system.offsets).max()))
    offsets, target = np.zeros(system.end + 1, np.uint32), np.empty(room, np.uint32)
    weight, reward = np.empty(room), np.zeros(system.end)
    ahead = system.discount / (1 - system.discount)
    busy = ~system.idle()
    for round_ in range(_MOST_ROUNDS):
        low, high, changed = _improve(system, values, spare, choice, guess is None and round_ == 0)
        values, spare = spare, values
        enough = accuracy + 4 * EPS * np.abs(values).max()
        done, first_span, sweeps = high - low <= enough, high - low, 0
        if changed and not done:
            _gather(system, choice, offsets, target, weight, reward)
        # While the policy is still changing much, its exact values are not needed.
        wanted = max(enough / 2, first_span * min(0.1, changed / system.end / 4))
        while not done and high - low > wanted and sweeps < _MOST_SWEEPS:
            low, high = _follow(offsets, target, weight, reward, values, spare)
            values, spare, sweeps = spare, values, sweeps + 1
            if sweeps >= 8 and high - low > first_span * _SLOW**sweeps:
                return values, False
        values[busy] += ahead * (low + high) / 2
        if done:
            return values, True
    return values, False


@kernel
def _improve(system: System, values: Floats, new: Floats, choice: Ints, from_zero: bool) -> tuple[float, float, int]:
    """Back up every row. Returns the least and the greatest change, and how many choices changed."""
    low, high, changed = np.inf, -np.inf, 0
    for node in range(len(choice)):
        best, chosen = -np.inf, -1
        for row in range(system.first[node], system.first[node + 1]):
            value = system.reward[row] + (0.0 if from_zero else system.discount * expectation(system, row, values))
            chosen = row if value > best else chosen
            best = max(best, value)
        if chosen >= 0:
            changed += chosen != choice[node]
            new[node], choice[node] = best, chosen
            low, high = min(low, best - values[node]), max(high, best - values[node])
    return low, high, changed


@kernel
def _gather(system: System, choice: Ints, offsets: Ints, target: Ints, weight: Floats, reward: Floats) -> None:
    """Copy the chosen rows side by side, where repeated sweeps read them faster."""
    count = 0
    for node in range(len(choice)):
        row = choice[node]
        if row >= 0:
            reward[node] = system.reward[row]
            for entry in range(system.offsets[row], system.offsets[row + 1]):
                target[count], weight[count] = (system.target[entry], system.discount * system.probability[entry])
                count += 1
        offsets[node + 1] = count


@kernel
def _follow(
    offsets: Ints, target: Ints, weight: Floats, reward: Floats, values: Floats, new: Floats
) -> tuple[float, float]:
    low, high = np.inf, -np.inf
    for node in range(len(reward)):
        if offsets[node] < offsets[node + 1]:
            value = reward[node]
            for entry in range(unsigned(offsets[node]), unsigned(offsets[node + 1])):
                value += weight[entry] * values[target[entry]]
            new[node] = value
            low, high = min(low, value - values[node]), max(high, value - values[node])
    return low, high
