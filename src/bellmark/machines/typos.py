"""Telling a mistyped state from one that is merely idle.

States are declared by use, so a typo makes a new state with a loose end: nothing leads to it, or it
leads nowhere. A draft or a deliberate trap has loose ends too, so one is refused only if its name is also
very like another state's. The rest are left for `check` to report.
"""

import difflib
import re
from collections.abc import Mapping, Sequence

from bellmark.errors import BellmarkError
from bellmark.machines.edges import Edge, Place, at

_MOST_COMPARED = 40  # loose ends; a machine with more was made by a program, which does not mistype
_INDEX = re.compile(r"\d+|(?<![^\W_])[^\W_](?![^\W_])|(?<=[a-z])[A-Z]$")
_SEPARATOR = re.compile(r"[\s_-]")


def refuse_mistyped_states(start: str, edges: Sequence[Edge], endings: Mapping[str, str]) -> None:
    """`endings` gives the setting, accept or reject, that lists each terminal state."""
    entered: dict[str, Place] = {edge.to: number for number, edge in reversed(list(enumerate(edges)))}
    left: dict[str, Place] = {edge.source: number for number, edge in reversed(list(enumerate(edges)))}
    entered[start] = "start"
    left.update(endings)
    dead_ends = [name for name in entered if name not in left][:_MOST_COMPARED]
    unentered = [name for name in left if name not in entered][:_MOST_COMPARED]
    from_elsewhere = {start} | {edge.to for edge in edges if edge.to != edge.source}
    cut_off = [name for name in left if name not in from_elsewhere][:_MOST_COMPARED]
    names = list(entered | left)

    for name in dead_ends:
        # Two loose ends that would fit together are stronger evidence, so their names may differ more.
        fitting = difflib.get_close_matches(name, [each for each in cut_off if not _siblings(name, each)], n=1)
        if meant := next(iter(fitting), None) or _one_slip_from(name, names):
            where = left.get(meant) if meant in unentered else None
            other = f"edge {where + 1}" if isinstance(where, int) else where
            with at(entered[name]):
                raise BellmarkError(
                    f"The state {name!r} has no edges, and is not in accept or reject. Did you mean {meant!r}?"
                    + (f" Or did you mean {name!r} in {other}?" if other else "")
                    + ' If the machine should stay there for good, give it an edge to itself with when = "true".'
                )
    for name in unentered:
        if meant := _one_slip_from(name, names):
            with at(left[name]):
                raise BellmarkError(
                    f"No edge leads to the state {name!r}. Did you mean {meant!r}? "
                    "If they are different states, make their names less alike."
                )


def _one_slip_from(name: str, names: Sequence[str]) -> str | None:
    """Another name that is the same but for capitals, separators, and one letter added, lost, changed or moved."""
    plain = _plain(name)
    slips = _shortened(plain)
    for other in names:
        like = _plain(other)
        if other == name or abs(len(like) - len(plain)) > 1:
            continue
        if like == plain:
            return other
        if max(len(plain), len(like)) > 2 and not _siblings(name, other) and slips & _shortened(like):
            return other
    return None


def _plain(name: str) -> str:
    return _SEPARATOR.sub("", name).casefold()


def _shortened(name: str) -> set[str]:
    return {name[:place] + name[place + 1 :] for place in range(len(name) + 1)}


def _siblings(one: str, other: str) -> bool:
    """Names that differ only in an index, such as room1 and room2, or has_a and has_b."""
    return _INDEX.sub("#", one) == _INDEX.sub("#", other)
