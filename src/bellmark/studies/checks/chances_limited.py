"""The chances of success under a time limit, by one backward induction that carries them beside the values."""

from collections import deque
from functools import partial

import numpy as np

from bellmark.core.arrays import Bools, Floats, Ints
from bellmark.core.policy import Choices
from bellmark.jit import kernel, unsigned
from bellmark.planning.backup import TieRule, row_gain, tie_margin
from bellmark.planning.limited import limited_tie_rule
from bellmark.planning.system import EPS, ModelSystem, System
from bellmark.studies.checks.chances import Chances
from bellmark.studies.checks.subject import Subject

_LEAST, _MOST, _BEST = range(3)
_FAINTEST = 1e-200  # a chance that is not 0 is kept from underflowing to it
_MOST_VISITS = 100_000


def limited_chances(subject: Subject, model: ModelSystem, limit: int, tolerance: float) -> Chances:
    system, start = model.system, subject.model.start
    rule, scratch = limited_tie_rule(system, limit, tolerance), np.empty(int(np.diff(system.first).max()))
    values, later_values = np.zeros((2, system.end + 1))
    chances, later_chances = np.zeros((2, system.end + 1, 3))
    worst, changed = np.full(system.end, -1, dtype=np.int32), np.empty(system.end, dtype=np.int32)
    succeeds, cut = np.array(subject.succeeds), np.array(subject.cut)
    nodes, since, rows = [], [], []
    for time_left in range(1, limit + 1):
        values, later_values, chances, later_chances = later_values, values, later_chances, chances
        count, moved = _stage(
            system,
            rule,
            succeeds,
            cut,
            time_left == 1,
            later_values,
            later_chances,
            values,
            chances,
            worst,
            changed,
            scratch,
        )
        if count:
            nodes.append(changed[:count].copy())
            since.append(np.full(count, time_left, dtype=np.int32))
            rows.append(worst[changed[:count]])
        if not moved and time_left > 1:
            break
    actions = model.actions(np.concatenate(rows))
    policy = Choices.from_entries(
        system.end, np.concatenate(nodes), np.concatenate(since), actions, np.ones(len(actions))
    )
    least, most, best = np.clip(start @ chances[:-1], 0, 1).tolist()
    way_to = partial(_way_to, subject, policy, limit)
    out_of_time = ~subject.outcomes.terminated & ~subject.succeeds
    return Chances(least, most, best, 0.0, values, way_to, lambda: way_to(out_of_time))


def _way_to(subject: Subject, policy: Choices, limit: int, wanted: Bools) -> list[int] | None:
    """A shortest episode of `policy` whose last step is `wanted`.

    The policy depends on the time, so the search is over states and times. If those are too many, it
    goes on by visiting each state just once more.
    """
    if not wanted.any():
        return None
    outcomes, actions = subject.outcomes, subject.model.n_actions
    visits = [(state, limit, -1, -1) for state in np.flatnonzero(subject.model.start).tolist()]
    seen, queue = {visit[:2] for visit in visits}, deque(range(len(visits)))
    while queue:
        at = queue.popleft()
        state, time_left, _, _ = visits[at]
        low, high = policy.offsets[state : state + 2].tolist()
        pair = state * actions + int(policy.action[low + policy.since[low:high].searchsorted(time_left, "right") - 1])
        for entry in range(outcomes.offsets[pair], outcomes.offsets[pair + 1]):
            last = time_left == 1 or outcomes.terminated[entry]
            if last and wanted[entry]:
                path = [entry]
                while visits[at][2] >= 0:
                    _, _, at, entry = visits[at]
                    path.append(entry)
                return path[::-1]
            target = int(outcomes.next_state[entry])
            key = target, time_left - 1 if len(visits) < _MOST_VISITS else 0
            if not last and key not in seen:
                seen.add(key)
                queue.append(len(visits))
                visits.append((target, time_left - 1, at, entry))
    return None


@kernel
def _stage(
    system: System,
    rule: TieRule,
    succeeds: Bools,
    cut: Bools,
    last: bool,
    later_values: Floats,
    later_chances: Floats,
    values: Floats,
    chances: Floats,
    worst: Ints,
    changed: Ints,
    gain: Floats,
) -> tuple[int, bool]:
    """One more step left. `worst` is each node's optimal row that succeeds least.

    Returns how many nodes, listed in `changed`, have a new one, and whether any figure moved.
    """
    count, moved, end = 0, False, len(worst)
    for node in range(end):
        low, high, own = system.first[node], system.first[node + 1], later_values[node]
        if low == high:
            continue
        top, size = -np.inf, 0.0
        for row in range(low, high):
            gain[row - low], _ = row_gain(system, row, own, later_values, 0.0)
            if gain[row - low] > top:
                top, size = gain[row - low], system.size[row]
        tied_from = top - tie_margin(rule, abs(own + top) + size)
        least, most, best, choice = np.inf, 0.0, 0.0, low
        for row in range(low, high):
            row_least = row_most = row_best = 0.0
            for entry in range(unsigned(system.offsets[row]), unsigned(system.offsets[row + 1])):
                chance, target = system.probability[entry], unsigned(system.target[entry])
                if last or system.target[entry] == end:
                    row_least += chance * (succeeds[entry] or cut[entry])
                    row_most += chance * (succeeds[entry] or cut[entry])
                    row_best += chance * succeeds[entry]
                else:
                    row_least += chance * later_chances[target, _LEAST]
                    row_most += chance * later_chances[target, _MOST]
                    row_best += chance * later_chances[target, _BEST]
            best = max(best, row_best)
            if gain[row - low] >= tied_from:
                most = max(most, row_most)
                # The choice stands unless another is clearly worse, so that rounding does not make it flicker.
                if row_least < least * (1 - 1e-12) or (row == worst[node] and row_least <= least * (1 + 1e-12)):
                    choice = row
                least = min(least, row_least)
        values[node] = own + top
        moved |= abs(top) > 4 * EPS * (abs(own) + size)
        for kind, found in enumerate((least, most, best)):
            kept = max(found, _FAINTEST) if found > 0 else 0.0
            moved |= abs(kept - later_chances[node, kind]) > 4 * EPS * kept
            chances[node, kind] = kept
        if worst[node] != choice:
            worst[node], changed[count] = choice, node
            count += 1
    return count, moved
