"""What a report says."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from deeppick.harness.claims import NOT_TESTED, verdicts
from deeppick.harness.metrics import COUNTS, METRIC_LABELS
from deeppick.harness.recommendation import command, complete_command, recommend
from deeppick.harness.report.blocks import Block, Code, Examples, Heading, Paragraph, Table
from deeppick.harness.results import Run
from deeppick.harness.statistics import ALPHA
from deeppick.harness.summary import NOT_RUN, OK

_TABLES_SIDE_BY_SIDE = 4
_TIME_LABELS = {"selection": "s / page", "url_ranking": "s / question"}
_LOADERS = {"retrieval": "Retriever", "selection": "Selector", "url_ranking": "UrlRanker"}


def time_label(run: Run) -> str:
    return _TIME_LABELS.get(run.manifest["config"]["task"], "Seconds")


def overview(run: Run) -> Iterator[Block]:
    yield Heading(f"{run.manifest['experiment']}: {METRIC_LABELS[run.metric]} × 100", level=1)
    scores = run.scores
    # A selection run has a table for each budget; sets of the same budget step go side by side.
    step = scores.groupby("dataset")["table"].transform(lambda names: pd.factorize(names)[0])
    for _, part in scores.groupby(step if "budget" in scores else step * 0):
        names = list(part["table"].unique())
        for start in range(0, len(names), _TABLES_SIDE_BY_SIDE):
            yield _side_by_side(run, names[start : start + _TABLES_SIDE_BY_SIDE])
    yield Paragraph(
        "Brackets hold 95% intervals. ▲ and ▼ mark rows that are better or worse than the baseline "
        "(paired test, Holm-corrected, p < 0.05)."
    )
    yield from map(Paragraph, run.manifest["notes"])


def claims(run: Run) -> Iterator[Block]:
    judged = verdicts(run)
    if judged.empty:
        return
    yield Heading("The article's claims")
    about = [_about(run, name) for name in run.manifest["tables"] if name in set(judged["dataset"])]
    if (judged["verdict"] == NOT_TESTED).all():
        judged = judged.groupby(["claim", "text", "verdict", "reason"], sort=False)["dataset"].agg(
            ", ".join
        )
        judged = judged.reset_index().assign(difference=None)
    rows = [
        [
            f"{row['claim']}. {row['text']}",
            row["dataset"],
            row["verdict"] + ("" if pd.isna(row["reason"]) else f": {row['reason']}"),
            ""
            if pd.isna(row["difference"])
            else _spread(row["difference"], row["low"], row["high"], "+"),
        ]
        for row in judged.to_dict("records")
    ]
    notes = [
        "A verdict follows the paired difference's 95% interval; each claim is tested on its own.",
        *about,
        _models(run),
    ]
    yield Table(["Claim", "Data", "Verdict", "Difference"], rows, notes, text_columns=3)


def details(run: Run) -> Iterator[Block]:
    yield Heading("Each table in full")
    for name, cells in run.scores.groupby("table", sort=False):
        ran = cells[cells["status"] == OK]
        if ran.empty:
            continue
        others = [m for m in METRIC_LABELS if m != run.metric and m in ran and ran[m].notna().any()]
        costs = {"seconds": time_label(run), "vectors": "Vectors"}
        costs = {column: label for column, label in costs.items() if column in ran}
        header = ["Row", METRIC_LABELS[run.metric], "Against baseline", "p", "Wins / losses"]
        rows = []
        for cell in ran.to_dict("records"):
            tested = ["baseline", "", ""]
            if cell["row"] != cell["baseline"]:
                tested = [
                    _spread(*_with_interval(cell, "difference"), "+") + _arrow(cell),
                    f"{cell['p_holm']:.3f}" if cell["p_holm"] >= 0.001 else "<0.001",
                    f"{cell['wins']:.0f} / {cell['losses']:.0f}",
                ]
            spent = [f"{cell[c]:,.{2 if c == 'seconds' else 0}f}" for c in costs]
            rows.append(
                [
                    cell["row"],
                    _score(cell, run.metric),
                    *tested,
                    *(_score(cell, m) for m in others),
                    *spent,
                ]
            )
        yield Heading(str(name), level=3)
        header += [*map(METRIC_LABELS.__getitem__, others), *costs.values()]
        yield Table(header, rows, [_about(run, str(name)), *_row_notes(cells), _models(run)])
        if examples := [example for example in run.examples if example["table"] == name]:
            first, second = (side["row"] for side in examples[0]["sides"])
            yield Examples(f"Where {first} and {second} differ most", examples)


def provenance(run: Run) -> Iterator[Block]:
    manifest = run.manifest
    yield Heading("How this was made")
    for overrides in manifest.get("compared", {"": manifest["command"]}).values():
        yield Code(command(overrides))
    machine = manifest["hardware"]
    yield Paragraph(
        f"deeppick {manifest['libraries']['deeppick']}, commit {manifest['commit'] or 'unknown'}, "
        f"{manifest['finished'][:10]}, on {machine['gpu'] or machine['processor']} "
        f"(cores used: {machine['cores']}). Times are what a row would cost alone, as measured "
        "when its vectors were first encoded; other work on the machine inflates them."
    )
    credits = {t["dataset"]: t["credit"] for t in manifest["tables"].values() if t["credit"]}
    if credits:
        yield Paragraph(
            "Data: " + "; ".join(f"{name} ({by})" for name, by in credits.items()) + "."
        )


def recommendation(run: Run) -> Iterator[Block]:
    yield Heading("Recommendation")
    loader, withheld = _LOADERS.get(run.manifest["config"]["task"]), []
    for name in run.manifest["tables"]:
        if (found := recommend(run, name)) is None:
            withheld.append(name)
            continue
        text = f"{name}: the best is {found.best}. "
        if found.tied:
            text += f"These cannot be told from it: {', '.join(found.tied)}. "
            text += f"The cheapest of them all is {found.cheapest}. "
        elif found.detectable:
            text += "Every other row is significantly worse. "
        if found.detectable:
            points = 100 * found.detectable
            text += f"This many questions can detect a difference of about {points:.1f} points."
        else:
            text += "These questions are too few, or too easy, to detect any difference."
        yield Paragraph(text)
        path = (
            found.config if "compared" in run.manifest else (run.folder / found.config).as_posix()
        )
        yield Code(f"{loader}.from_config({path!r})" if loader else path)
    if withheld:
        yield Paragraph(
            f"None for {', '.join(withheld)}: sampled or cut. This command would give one:"
        )
        yield Code(complete_command(run))


def _side_by_side(run: Run, names: list[str]) -> Table:
    cells = run.scores[run.scores["table"].isin(names)]
    rows: dict[str, list[str]] = {}
    for cell in cells.to_dict("records"):
        text = NOT_RUN
        if cell["status"] == OK:
            text = _score(cell, run.metric) + _arrow(cell)
            if pd.notna(whole := cell.get(f"{run.metric}_all_queries")):
                text += f" (all queries: {100 * whole:.2f})"
        rows.setdefault(cell["row"], [""] * len(names))[names.index(cell["table"])] = text
    baselines = ", ".join(cells["baseline"].dropna().unique())
    notes = [
        *(_about(run, name) for name in names),
        *_row_notes(cells),
        f"Baseline: {baselines}. {_models(run)}",
    ]
    return Table(["Row", *names], [[row, *texts] for row, texts in rows.items()], notes)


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


def _score(cell: dict[Any, Any], metric: str) -> str:
    return _spread(*_with_interval(cell, metric), "")


def _with_interval(cell: dict[Any, Any], column: str) -> tuple[float, float, float]:
    scale = 100 if column in COUNTS else 1
    return cell[column] / scale, cell[f"{column}_low"] / scale, cell[f"{column}_high"] / scale


def _spread(mean: float, low: float, high: float, sign: str) -> str:
    interval = "" if pd.isna(low) else f" [{100 * low:{sign}.1f}, {100 * high:{sign}.1f}]"
    return f"{100 * mean:{sign}.2f}{interval}"


def _arrow(cell: dict[Any, Any]) -> str:
    return (" ▲" if cell["difference"] > 0 else " ▼") if cell["p_holm"] < ALPHA else ""
