"""A report's tables."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from deeppick.harness.claims import NOT_TESTED
from deeppick.harness.metrics import COUNTS, EVIDENCE, METRIC_LABELS, NDCG
from deeppick.harness.report.blocks import Block, Code, Heading, Paragraph, Table
from deeppick.harness.report.wording import command, cost_labels, cost_text, named, p_text, spread
from deeppick.harness.results import Run
from deeppick.harness.statistics import ALPHA
from deeppick.harness.summary import NOT_RUN, OK, column_prefix, select

Cell = dict[Any, Any]

_SIDE_BY_SIDE = 5
_PASSAGE_METRICS = (EVIDENCE, "precision", "iou")
_ABOUT_TIMES = (
    " Times are what a row would cost alone, as measured when its vectors were first encoded; "
    "other work on the machine inflates them."
)


def overview(run: Run) -> Iterator[Block]:
    yield Heading(f"Scores: {METRIC_LABELS[run.metric]} × 100")
    scores = run.scores
    # A selection run has a table for each budget; sets of the same budget step go side by side.
    step = scores.groupby("dataset")["table"].transform(lambda names: pd.factorize(names)[0])
    for _, part in scores.groupby(step if "budget" in scores else step * 0):
        names = list(part["table"].unique())
        for start in range(0, len(names), _SIDE_BY_SIDE):
            yield _side_by_side(run, names[start : start + _SIDE_BY_SIDE])
    yield Paragraph(
        "Brackets hold 95% intervals. ▲ and ▼ mark rows that are better or worse than the baseline "
        "(paired test, Holm-corrected, p < 0.05)."
    )
    yield from map(Paragraph, run.manifest["notes"])


def passages(run: Run) -> Iterator[Block]:
    """Where a retrieval's questions quote their evidence: how much of it the chunks hold."""
    cells = select(run.scores, {})
    if run.metric != NDCG or EVIDENCE not in cells:
        return
    for name, ran in cells[cells[EVIDENCE].notna()].groupby("table", sort=False):
        title = f"Passages found in {named(run, str(name))}, × 100"
        metrics = [metric for metric in _PASSAGE_METRICS if metric in ran]
        yield Heading(title)
        yield _metric_table(run, title, ran, metrics, cost_labels(run, ran))


def claims(run: Run, judged: pd.DataFrame) -> Iterator[Block]:
    tested = judged[judged["verdict"] != NOT_TESTED]
    if tested.empty:
        return
    rows = [
        [
            f"{row['claim']}. {row['text']}",
            named(run, row["dataset"], size=True),
            row["verdict"],
            spread(row["difference"], row["low"], row["high"], "+"),
            p_text(row["p_holm"]),
        ]
        for row in tested.to_dict("records")
    ]
    notes = [
        "Each verdict, interval and p-value is one paired test, corrected for all the claims in "
        "this table. Undecided means that the data cannot tell, not that there is no difference.",
        _models(run),
    ]
    yield Heading("Claims")
    yield Table("Claims", ["Claim", "Data", "Verdict", "Difference", "p"], rows, notes, 3)


def details(run: Run) -> Iterator[Block]:
    yield Heading("Each table in full")
    for name, cells in run.scores.groupby("table", sort=False):
        ran, title = select(cells, {}), named(run, str(name))
        if ran.empty:
            continue
        costs = cost_labels(run, ran)
        header = ["Row", METRIC_LABELS[run.metric], "Against baseline", "p", "Wins / losses"]
        rows = [
            [cell["row"], _score(cell, run.metric), *_tested(cell), *_spent(cell, costs)]
            for cell in ran.to_dict("records")
        ]
        notes = [_about(run, str(name)), *_row_notes(cells), _models(run)]
        best = {(row, column) for row, _ in _best(ran, [run.metric]) for column in (0, 1)}
        yield Heading(title, level=3)
        yield Table(title, [*header, *costs.values()], rows, notes, best=best)
        shown = (NDCG, *_PASSAGE_METRICS) if run.metric == NDCG else (run.metric,)
        if others := [m for m in METRIC_LABELS if m not in shown and m in ran.dropna(axis=1)]:
            yield _metric_table(run, f"{title}: other metrics", ran, others, {})


def provenance(run: Run) -> Iterator[Block]:
    manifest = run.manifest
    yield Heading("How this was made")
    for overrides in manifest.get("compared", {"": manifest["command"]}).values():
        yield Code(command(overrides))
    machine = manifest["hardware"]
    yield Paragraph(
        f"deeppick {manifest['libraries']['deeppick']}, commit {manifest['commit'] or 'unknown'}, "
        f"{manifest['finished'][:10]}, on {machine['gpu'] or machine['processor']} "
        f"(cores used: {machine['cores']}).{_ABOUT_TIMES * ('seconds' in run.scores)}"
    )
    credits = {t["dataset"]: t["credit"] for t in manifest["tables"].values() if t["credit"]}
    if credits:
        yield Paragraph(
            "Data: " + "; ".join(f"{name} ({by})" for name, by in credits.items()) + "."
        )


def _side_by_side(run: Run, names: list[str]) -> Table:
    cells = run.scores[run.scores["table"].isin(names)]
    rows = {row: [row, *[""] * len(names)] for row in cells["row"]}
    places = {row: place for place, row in enumerate(rows)}
    highest, best = cells.groupby("table")[run.metric].max(), set()
    for cell in cells.to_dict("records"):
        text, column = NOT_RUN, names.index(cell["table"]) + 1
        if cell["status"] == OK:
            text = _score(cell, run.metric) + _arrow(cell)
            if pd.notna(whole := cell.get(f"{run.metric}_all_queries")):
                text += f" (all queries: {100 * whole:.2f})"
            if cell[run.metric] == highest[cell["table"]]:
                best.add((places[cell["row"]], column))
        rows[cell["row"]][column] = text
    baselines = ", ".join(cells["baseline"].dropna().unique())
    notes = [
        *(_about(run, name) for name in names),
        *_row_notes(cells),
        f"Baseline: {baselines}. {_models(run)}",
    ]
    header = ["Row", *(named(run, name) for name in names)]
    title = f"{METRIC_LABELS[run.metric]} × 100"
    return Table(title, header, list(rows.values()), notes, best=best)


def _metric_table(
    run: Run, title: str, ran: pd.DataFrame, metrics: list[str], costs: dict[str, str]
) -> Table:
    first, queries = ran.iloc[0], run.per_query
    own = queries[(queries["table"] == first["table"]) & (queries["row"] == first["row"])]
    counts = own[own["reported"]][metrics].count()
    header = [f"{METRIC_LABELS[metric]} (n = {counts[metric]:,})" for metric in metrics]
    rows = [
        [
            cell["row"],
            *(_score(cell, m) + _arrow(cell, column_prefix(m, run.metric)) for m in metrics),
            *_spent(cell, costs),
        ]
        for cell in ran.to_dict("records")
    ]
    notes = [_about(run, first["table"])] if costs else []
    return Table(title, ["Row", *header, *costs.values()], rows, notes, best=_best(ran, metrics))


def _best(ran: pd.DataFrame, metrics: list[str]) -> set[tuple[int, int]]:
    """Each column's highest scores, unless they are all the same."""
    return {
        (row, column)
        for column, metric in enumerate(metrics, 1)
        for row, value in enumerate(ran[metric])
        if value == ran[metric].max() > ran[metric].min()
    }


def _tested(cell: Cell) -> list[str]:
    if cell["row"] == cell["baseline"]:
        return ["baseline", "", ""]
    return [
        _score(cell, "difference", "+") + _arrow(cell),
        p_text(cell["p_holm"]),
        f"{cell['wins']:.0f} / {cell['losses']:.0f}",
    ]


def _spent(cell: Cell, costs: dict[str, str]) -> list[str]:
    return [cost_text(column, cell[column]) for column in costs]


def _about(run: Run, table: str) -> str:
    facts, cell = run.manifest["tables"][table], run.scores[run.scores["table"] == table]
    size = f"{facts['documents']:,} documents"
    if cell["queries"].notna().any():
        size += f", {cell['queries'].max():,.0f} queries in {cell['groups'].max():,.0f} groups"
    return (
        "; ".join([f"{table}: {size}, chance {100 * facts['chance']:.1f}", *facts["marks"]]) + "."
    )


def _row_notes(cells: pd.DataFrame) -> list[str]:
    return [
        f"{', '.join(own['row'].unique())}: {'' if status == OK else 'not run: '}{note}."
        for (status, note), own in cells.groupby(["status", "note"], sort=False)
    ]


def _models(run: Run) -> str:
    models = [f"{name} ({model['precision']})" for name, model in run.manifest["models"].items()]
    return f"Model: {', '.join(models) or 'none'}."


def _score(cell: Cell, column: str, sign: str = "") -> str:
    if pd.isna(cell[column]):
        return ""
    if column in _PASSAGE_METRICS[1:]:
        # The budget keeps these far below 100, which an interval would have to allow for.
        return f"{100 * cell[column]:.2f}"
    scale = 100 if column in COUNTS else 1
    mean, low, high = (cell[column + end] / scale for end in ("", "_low", "_high"))
    return spread(mean, low, high, sign)


def _arrow(cell: Cell, prefix: str = "") -> str:
    if not cell.get(f"{prefix}p_holm", 1) < ALPHA:
        return ""
    return " ▲" if cell[f"{prefix}difference"] > 0 else " ▼"
