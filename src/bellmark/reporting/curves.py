"""The learning curve."""

import io
import textwrap
import warnings
from itertools import cycle

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from bellmark.reporting.text import counted, number, printable, standing_of, task_title
from bellmark.studies.results import Results

# Okabe and Ito's palette, which colour-blind readers can tell apart. Markers do the same in grey.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
_MARKERS = ("o", "s", "^", "D", "v", "P", "X")
_SIZE = (6.4, 4.2)
_BAND = (10, 90)


def plot_curves(results: Results, ax: Axes | None) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=_SIZE, layout="constrained")[1]
    x, handles = np.array(results.checkpoints), []
    for index, (learner, colour, marker) in enumerate(zip(results.learners, cycle(COLOURS), cycle(_MARKERS))):
        low, high = np.percentile(learner.curve, _BAND, axis=0)
        ax.fill_between(x, low, high, color=colour, alpha=0.18, linewidth=0)
        every = (0.03 + 0.12 * index / len(results.learners), 0.12)
        style = {"color": colour, "marker": marker, "markersize": 4, "markevery": every if len(x) > 10 else 1}
        handles += ax.plot(x, np.median(learner.curve, axis=0), label=printable(learner.label), linewidth=1.5, **style)  # type: ignore[arg-type]

    lines = [("optimum", results.optimum.value, "black", "--")] if results.optimum else []
    planned = {learner.settings["gamma"]: learner.planned.value for learner in results.learners if learner.planned}
    lines += [(f"planned, gamma {gamma:g}", value, "0.35", "-.") for gamma, value in planned.items()]
    for name, value, colour, dashes in [*lines, ("random", results.random.value, "0.45", ":")]:
        handles.append(
            ax.axhline(
                value,
                color=colour,
                linestyle=dashes,
                linewidth=1,
                zorder=1.5,
                label=f"{name}: {_minus(number(value, 4))}",
            )
        )

    scale = _choose_scale(results, ax)
    ax.set_xlim(0, results.budget)
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    ax.set_xlabel(f"Training {results.unit}")
    ax.set_ylabel(f"Greedy policy's {standing_of(results, 'value')}{scale}")
    title = textwrap.shorten(printable(task_title(results.task, results.settings)), 64, placeholder=" ...")
    ax.set_title(
        title + (" (partial run)" if results.partial else ""), loc="left", fontsize=11, pad=17, parse_math=False
    )
    ax.annotate(_caption(results), (0, 1), (0, 5), "axes fraction", "offset points", fontsize=8, color="0.3")
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", color="0.92", linewidth=0.6)
    ax.set_axisbelow(True)
    legend = ax.legend(
        handles=handles, loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=2, frameon=False, fontsize=8.5
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    return ax


def _minus(figure: str) -> str:
    return figure.replace("-", "\N{MINUS SIGN}")


def _choose_scale(results: Results, ax: Axes) -> str:
    """A random policy can be a hundred times worse than a good one is good, which would flatten every curve."""
    best = max([learner.value.median for learner in results.learners] + [(results.optimum or results.random).value])
    if best == 0 or results.random.value > -15 * abs(best):
        return ""
    decade = 10.0 ** np.ceil(np.log10(abs(best)))
    ax.set_yscale("symlog", linthresh=10.0 ** np.round(np.log10(abs(best))))
    ax.set_ylim(top=1.15 * decade if best > 0 else -decade / 11)
    ax.yaxis.set_major_formatter(lambda value, _: _minus(f"{value:,.10g}"))
    return "\n(symmetric log scale)"


def _caption(results: Results) -> str:
    objective, seeds = results.objective, min((len(learner.seeds) for learner in results.learners), default=0)
    discount = "No discount" if objective.discount == 1 else f"Discount {objective.discount!r}"
    limit = "no time limit" if objective.time_limit is None else f"at most {objective.time_limit:,} steps"
    spread = (
        f"Median and {_BAND[0]}th to {_BAND[1]}th percentile of {counted(seeds, 'seeds')}" if seeds > 1 else "One seed"
    )
    return f"{discount}, {limit}. {spread}."


def curve_files(results: Results) -> dict[str, bytes]:
    """The figure as files, drawn without pyplot, so that no window opens and no state is left."""
    files = {}
    with mpl.rc_context({"svg.hashsalt": "bellmark"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        rows = (len(results.learners) + 4) // 2
        figure = Figure(figsize=(_SIZE[0], _SIZE[1] + 0.18 * max(rows - 3, 0)), layout="constrained")
        plot_curves(results, figure.add_subplot())
        for kind in ("png", "svg"):
            buffer = io.BytesIO()
            figure.savefig(buffer, format=kind, dpi=200)
            figure.set_layout_engine("none")  # laid out once is enough
            files[f"learning_curve.{kind}"] = buffer.getvalue()
    return files
