"""A machine as the text of a drawing. Nodes are numbered, so a user's words appear only in escaped labels."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from bellmark.errors import BellmarkError, brief, suggest

if TYPE_CHECKING:
    from bellmark.machines.machine import Machine


def draw(machine: "Machine", kind: str) -> str:
    """Accepting states have a double ring, and other terminal states are boxes."""
    kinds = {"mermaid": _mermaid, "graphviz": _graphviz}
    if not isinstance(kind, str) or kind not in kinds:
        raise BellmarkError(f"There is no kind of diagram called {brief(kind)}.{suggest(kind, kinds)}")
    return "\n".join(kinds[kind](machine)) + "\n"


def _mermaid(machine: "Machine") -> Iterator[str]:
    def quoted(text: str) -> str:
        # Mermaid reads HTML and Markdown even within quotes, so all but the plainest characters become codes.
        return '"' + "".join(char if char.isalnum() or char in " ,.=+-" else f"#{ord(char)};" for char in text) + '"'

    yield "flowchart LR"
    yield f"  start>{quoted(_opening(machine))}] --> s0"
    for number, name in enumerate(machine.states):
        shape = "((({})))" if name in machine.accept else "[{}]" if name in machine.reject else "([{}])"
        yield f"  s{number}{shape.format(quoted(name))}"
    for source, to, label in _arrows(machine):
        yield f"  s{source} -->|{quoted(label)}| s{to}"
    yield f"  otherwise>{quoted(_otherwise(machine))}]"


def _graphviz(machine: "Machine") -> Iterator[str]:
    def quoted(text: str) -> str:
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'

    yield "digraph machine {"
    yield "  rankdir=LR;"
    yield f"  label={quoted(_otherwise(machine))};"
    yield f"  start [shape=plaintext, label={quoted(_opening(machine))}];"
    for number, name in enumerate(machine.states):
        shape = "doublecircle" if name in machine.accept else "box" if name in machine.reject else "ellipse"
        yield f"  s{number} [shape={shape}, label={quoted(name)}];"
    yield "  start -> s0;"
    for source, to, label in _arrows(machine):
        yield f"  s{source} -> s{to} [label={quoted(label)}];"
    yield "}"


def _arrows(machine: "Machine") -> Iterator[tuple[int, int, str]]:
    """Where a state has several edges their order matters, so each label begins with the edge's number."""
    numbers = {name: number for number, name in enumerate(machine.states)}
    leaving = Counter(edge.source for edge in machine.edges)
    for number, edge in enumerate(machine.edges, 1):
        rank = f"({number}) " if leaving[edge.source] > 1 else ""
        yield numbers[edge.source], numbers[edge.to], rank + edge.label


def _opening(machine: "Machine") -> str:
    return ", ".join(["start", *(f"{name} = {first}" for name, first in machine.counters.items())])


def _otherwise(machine: "Machine") -> str:
    text = f"If no edge fires, {'end' if machine._text_format else 'stay'} and pay {machine.default_reward:.12g}."
    return text + " The ground reward is added." * machine.keep_ground_reward
