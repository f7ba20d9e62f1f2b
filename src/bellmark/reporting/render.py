"""Tables for a terminal and for a notebook. Every cell stays text."""

import html
import io
from collections.abc import Iterable

import rich.table
from rich import box
from rich.console import Console
from rich.measure import Measurement
from rich.text import Text

from bellmark.reporting.tables import Table, tables_of
from bellmark.reporting.text import printable

_WIDEST = 200


def show(tables: Iterable[Table], console: Console) -> None:
    """A narrow terminal wraps the text columns. Figures are never cut, even if that overruns it."""
    for index, table in enumerate(tables):
        if index:
            console.print()
        console.print(Text(printable(table.title), style="bold"), soft_wrap=True)
        if table.groups:
            grid = rich.table.Table(box=box.HORIZONTALS, show_edge=False, pad_edge=False, collapse_padding=True)
            rows = [row for group in table.groups for row in group]
            for column, heading in enumerate(table.header):
                is_text = column < table.text_columns
                widest = max(len(each) for each in (heading, *(row[column] for row in rows)))
                justify: rich.console.JustifyMethod = "left" if is_text else "right"
                grid.add_column(
                    Text(heading),
                    justify=justify,
                    no_wrap=not is_text,
                    overflow="fold",
                    min_width=min(widest, 20) if is_text else widest,
                )
            for group in table.groups:
                for row in group:
                    grid.add_row(*(Text(printable(cell)) for cell in row))
                grid.add_section()
            needed = Measurement.get(console, console.options.update_width(_WIDEST), grid)
            grid.width = min(needed.maximum, max(needed.minimum, console.width) if console.is_terminal else _WIDEST)
            console.print()
            for line in console.render_lines(grid, console.options.update_width(grid.width), pad=False):
                text = Text.assemble(*((segment.text, segment.style or "") for segment in line))
                text.rstrip()
                console.print(text, soft_wrap=True)
            console.print()
        for note in table.notes:
            console.print(Text(printable(note)), soft_wrap=True)


def as_text(result: object) -> str:
    buffer = io.StringIO()
    show(tables_of(result), Console(file=buffer, force_terminal=False, force_jupyter=False))
    return buffer.getvalue().rstrip("\n")


def as_html(result: object) -> str:
    def element(tag: str, text: str, attributes: str = "") -> str:
        return f"<{tag}{attributes}>{html.escape(printable(text))}</{tag}>"

    def row(table: Table, tag: str, cells: Iterable[str]) -> str:
        aligned = (
            element(tag, cell, f' style="text-align:{"left" if column < table.text_columns else "right"}"')
            for column, cell in enumerate(cells)
        )
        return f"<tr>{''.join(aligned)}</tr>"

    parts = []
    for table in tables_of(result):
        body = "".join(
            f"<tbody>{''.join(row(table, 'td', cells) for cells in group)}</tbody>" for group in table.groups
        )
        parts += [
            f"<p>{element('strong', table.title)}</p>",
            f"<table><thead>{row(table, 'th', table.header)}</thead>{body}</table>",
        ]
        parts += [element("p", note) for note in table.notes]
    # These classes keep a notebook from reading dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'
