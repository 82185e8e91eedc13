"""A run's plots. Each function returns a matplotlib figure, or None if the run has no such plot."""

from collections.abc import Iterator
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from deeppick.harness.metrics import METRIC_LABELS
from deeppick.harness.report.content import time_label
from deeppick.harness.results import Run
from deeppick.harness.summary import select

_STYLE: Any = {
    "text.parse_math": False,  # a "$" in a data set's name is text
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "font.size": 9,
}
_PANELS_ACROSS = 4


@matplotlib.rc_context(_STYLE)
def bars(run: Run) -> Figure:
    """Every row's score, grouped by data set; for a selection run, at its middle budget."""
    cells = _at_middle_budget(select(run.scores, {}))
    tables, rows = list(cells["table"].unique()), list(cells["row"].unique())
    figure = Figure((min(max(0.17 * len(cells) + 3.5, 7), 18), 4), layout="constrained")
    axes = figure.subplots()
    width = 0.85 / len(rows)
    for i, (row, own) in enumerate(cells.groupby("row", sort=False)):
        places = (
            np.array([tables.index(table) for table in own["table"]]) + (i + 0.5) * width - 0.425
        )
        mean, low, high = _points(own, run.metric)
        errors = np.maximum([mean - low, high - mean], 0)
        axes.bar(
            places,
            mean,
            width,
            yerr=errors,
            label=row,
            color=_colour(i, len(rows)),
            error_kw={"lw": 0.7},
        )
    axes.set_xticks(
        range(len(tables)), [_title(run, t).replace("+", "+\n").replace(" ", "\n") for t in tables]
    )
    axes.set_ylabel(_axis_label(run))
    axes.grid(axis="y", alpha=0.3)
    return _finished(figure, run)


@matplotlib.rc_context(_STYLE)
def curves(run: Run) -> Figure | None:
    """The score against the chunk size or the budget, with a panel for each data set."""
    cells = select(run.scores, {})
    if "budget" in cells:
        across, label, lines = "budget", "Budget (characters)", cells["row"]
    elif "boundary" in cells:
        across, label = "chunk_size", "Chunk size (tokens)"
        cells = cells[cells["boundary"].isna() | (cells["boundary"] == "tokens")]
        lines = cells["row"].str.replace(r"(naive|late|bm25) \d+", r"\1", regex=True)
    else:
        return None
    if cells[across].nunique() < 2:
        return None
    names = list(lines.unique())
    figure, panels = _panels(cells["dataset"].nunique())
    for axes, (_, part) in zip(panels, cells.groupby("dataset", sort=False), strict=False):
        for line, own in part.groupby(lines, sort=False):
            colour = _colour(names.index(line), len(names))
            mean, low, high = _points(own, run.metric)
            if own[across].isna().all():
                axes.axhline(mean[0], color=colour, linestyle="--", linewidth=1.2, label=line)
                continue
            sizes = own[across].to_numpy(dtype=float)
            order = np.argsort(sizes)
            axes.plot(sizes[order], mean[order], "o-", color=colour, markersize=4, label=line)
            axes.fill_between(
                sizes[order], low[order], high[order], color=colour, alpha=0.5 / len(names), lw=0
            )
        ticks = sorted(part[across].dropna().unique())
        axes.set_xscale("log", base=2)
        axes.set_xticks(ticks, [f"{tick:.0f}" for tick in ticks])
        axes.set(xlabel=label, title=_title(run, part["table"].iloc[0]).partition(" @")[0])
    figure.supylabel(_axis_label(run), size="medium")
    return _finished(figure, run)


@matplotlib.rc_context(_STYLE)
def costs(run: Run, cost: str = "seconds") -> Figure | None:
    """The score against `seconds` or `vectors`."""
    cells = _at_middle_budget(select(run.scores, {}))
    if cost not in cells or (cells := cells[cells[cost] > 0])["row"].nunique() < 2:
        return None
    rows, methods = list(cells["row"].unique()), list(cells["method"].unique())
    figure, panels = _panels(cells["table"].nunique())
    for axes, (table, part) in zip(panels, cells.groupby("table", sort=False), strict=False):
        for (_, cell), mean, low, high in zip(
            part.iterrows(), *_points(part, run.metric), strict=True
        ):
            style = {"color": _colour(rows.index(cell["row"]), len(rows))}
            axes.plot([cell[cost]] * 2, [low, high], linewidth=0.8, **style)
            marker = "os^Dv"[methods.index(cell["method"]) % 5]
            axes.plot(cell[cost], mean, marker, label=cell["row"], **style)
        label = time_label(run) if cost == "seconds" else "Vectors stored"
        axes.set(xscale="log", xlabel=label, title=_title(run, str(table)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
    figure.supylabel(_axis_label(run), size="medium")
    return _finished(figure, run)


def all_figures(run: Run) -> Iterator[tuple[str, str, Figure]]:
    """Each figure's name and caption, and the figure."""
    candidates = [
        ("curves", "Score against size, with 95% intervals.", curves(run)),
        ("bars", "Score of each row, with 95% intervals.", bars(run)),
        ("time", "Score against time.", costs(run, "seconds")),
        ("vectors", "Score against vectors stored.", costs(run, "vectors")),
    ]
    return ((name, caption, figure) for name, caption, figure in candidates if figure is not None)


def _at_middle_budget(cells: pd.DataFrame) -> pd.DataFrame:
    if "budget" not in cells:
        return cells
    middle = cells.groupby("dataset")["budget"].transform(lambda own: own.quantile(0.5, "lower"))
    return cells[cells["budget"] == middle]


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    across = min(count, _PANELS_ACROSS)
    down = -(-count // across)
    figure = Figure((max(2.7 * across + 2, 6.5), 2.7 * down + 0.7), layout="constrained")
    return figure, [figure.add_subplot(down, across, i + 1) for i in range(count)]


def _finished(figure: Figure, run: Run) -> Figure:
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries.update(zip(labels, handles, strict=True))
    place: Any = "outside right center"
    figure.legend(list(entries.values()), list(entries), loc=place, frameon=False)
    models = ", ".join(name.rpartition("/")[2] for name in run.manifest["models"])
    figure.suptitle(f"{run.manifest['experiment']}  {models}", size="medium", wrap=True)
    return figure


def _points(cells: pd.DataFrame, metric: str) -> np.ndarray:
    return 100 * cells[[metric, f"{metric}_low", f"{metric}_high"]].to_numpy(dtype=float).T


def _colour(index: int, count: int) -> Any:
    return matplotlib.colormaps["tab10" if count <= 10 else "tab20"](index % 20)


def _axis_label(run: Run) -> str:
    return f"{METRIC_LABELS[run.metric]} × 100"


def _title(run: Run, table: str) -> str:
    marks = " ".join(run.manifest["tables"][table]["marks"])
    flags = [
        flag
        for flag, mark in (("sample", "sample (seed"), ("partial", "partial:"))
        if mark in marks
    ]
    name, at, budget = table.partition(" @")
    return (f"{name} ({', '.join(flags)})" if flags else name) + at + budget
