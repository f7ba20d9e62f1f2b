"""Tables of text with a header row, as people and spreadsheets really save them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from bellmark.core.arrays import Floats
from bellmark.errors import BellmarkError, brief, suggest

_SEPARATORS = ",;\t|"
_LINES_ABOVE_HEADER = 100
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
_FORMULA = re.compile(r"'*[=+\-@\t\r]")

Row = tuple[int, Sequence[str]]
"""A line number and its cells."""


@dataclass(frozen=True)
class Sheet:
    """The cells of the known columns, stripped, with the line of the file that each row is on."""

    path: Path
    columns: dict[str, list[str]]
    lines: Sequence[int]
    unit: str = "line"

    def error(self, row: int, cause: object) -> BellmarkError:
        return BellmarkError(f"{self.path} {self.unit} {self.lines[row]}: {cause}")

    def names(self, column: str) -> list[str]:
        cells = self.columns[column]
        if "" in cells:
            raise self.error(cells.index(""), f"the {column} is empty. Fill it in on every row.")
        return [cell[1:] if cell[0] == "'" and _FORMULA.match(cell) else cell for cell in cells]

    def numbers(self, column: str, blank: float | None = None) -> Floats:
        """Decimals with a point or a comma, percentages and fractions. An empty cell is `blank`, if that is given."""
        cells = self.columns.get(column) or [""] * len(self.lines)
        values = {cell: blank if cell == "" else _number(cell) for cell in dict.fromkeys(cells)}
        for cell, value in values.items():
            if value is None:
                raise self.error(
                    cells.index(cell),
                    f"the {column} is {brief(cell) if cell else 'empty'}. Write a number such as 0.25, 25% or 1/4.",
                )
        return np.array([values[cell] for cell in cells], dtype=float)


def _number(cell: str) -> float | None:
    top, slash, bottom = cell.replace("\N{MINUS SIGN}", "-").removesuffix("%").partition("/")
    parts = [top.strip(), bottom.strip() if slash else "1"]
    if not all(map(_NUMBER.fullmatch, parts)):
        return None
    numerator, denominator = (float(part.replace(",", ".")) for part in parts)
    return numerator / denominator / (100 if cell.endswith("%") else 1) if denominator else None


def _heading(cell: str) -> str:
    return "_".join(cell.lower().replace("-", " ").replace("_", " ").split())


def text_rows(path: Path, text: str, wanted: Iterable[str]) -> Iterator[Row]:
    """The separator is the one under which some early line has the most of the `wanted` headings."""
    early, names = [line[:10_000] for line in text[:1_000_000].split("\n")[:_LINES_ABOVE_HEADER]], set(wanted)

    def headings(separator: str) -> int:
        return max(len(names & {_heading(cell.strip().strip('"')) for cell in line.split(separator)}) for line in early)

    reader = csv.reader(io.StringIO(text), delimiter=max(_SEPARATORS, key=headings), skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise BellmarkError(f"{path} line {line}: {error}. Look for a quote that is never closed.") from None


def read_sheet(path: Path, rows: Iterator[Row], required: Sequence[str], optional: Sequence[str]) -> Sheet:
    """Find the header among the first `rows`, and collect the columns under it."""
    known = [*required, *optional]
    line, header = _find_header(path, rows, required, known)
    for name in known:
        if header.count(name) > 1:
            raise BellmarkError(f"{path} line {line}: there are two columns called {name}. Remove or rename one.")
    for name in set(header) - set(known):
        # Ignoring a mistyped optional column would change the result in silence.
        if "Did you mean" in (hint := suggest(name, [each for each in optional if each not in header])):
            raise BellmarkError(
                f"{path} line {line}: there is no column {brief(name)}.{hint} If not, give it a name less like that."
            )
    places = {name: header.index(name) for name in known if name in header}
    width = max(index for index, name in enumerate(header) if name) + 1
    sheet = Sheet(path, {name: [] for name in places}, lines := [])
    shared: dict[str, str] = {}  # a million rows repeat a few thousand strings
    for line, cells in rows:
        if not any(map(str.strip, cells)):
            continue
        if any(map(str.strip, cells[width:])):
            raise BellmarkError(
                f"{path} line {line}: this row has more cells than the header. Put quotes around a name or a "
                "number that holds the separator."
            )
        lines.append(line)
        for name, place in places.items():
            cell = cells[place].strip() if place < len(cells) else ""
            sheet.columns[name].append(shared.setdefault(cell, cell))
    if not lines:
        raise BellmarkError(f"{path} line {line}: there are no rows under the header.")
    return sheet


def _find_header(
    path: Path, rows: Iterator[Row], required: Sequence[str], known: Sequence[str]
) -> tuple[int, list[str]]:
    nearest: tuple[int, list[str]] = (1, [])
    for line, cells in islice(rows, _LINES_ABOVE_HEADER):
        header = [_heading(cell) for cell in cells]
        if set(required) <= set(header):
            return line, header
        if any(header) and (not nearest[1] or len(set(known) & set(header)) > len(set(known) & set(nearest[1]))):
            nearest = line, header
    line, header = nearest
    missing = [name for name in required if name not in header]
    cause = (
        f"the column {missing[0]} is missing"
        if len(missing) < len(required)
        else "there is no header"
        if header
        else "the file is empty"
    )
    raise BellmarkError(f"{path} line {line}: {cause}. It needs a header with the columns {', '.join(required)}.")


def sheet_text(header: Sequence[str], rows: Iterable[Sequence[object]], separator: str = ",") -> str:
    """CSV in which a name that a spreadsheet would run as a formula is marked as text by an apostrophe."""

    def cell(value: object) -> object:
        if isinstance(value, int | float):
            return value
        return f"'{value}" if _FORMULA.match(str(value)) else str(value)

    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=separator, lineterminator="\n")
    writer.writerow(header)
    writer.writerows([cell(value) for value in row] for row in rows)
    return buffer.getvalue()
