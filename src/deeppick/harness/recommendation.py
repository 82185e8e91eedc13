"""Which configuration to ship."""

import shlex
from dataclasses import dataclass

import numpy as np

from deeppick.harness.results import Run
from deeppick.harness.statistics import ALPHA, FEWEST_GROUPS, holm
from deeppick.harness.summary import Paired, select


@dataclass(frozen=True)
class Recommendation:
    best: str
    tied: list[str]
    """The rows that a corrected paired test cannot tell from the best."""
    cheapest: str
    """Of the best and those tied: fewest vectors stored, then least time."""
    config: str
    detectable: float | None


def recommend(run: Run, table: str) -> Recommendation | None:
    """None for a sample or for cut documents, which say too little about the whole."""
    facts, cells = run.manifest["tables"][table], select(run.scores, {"table": table})
    if facts["sampled"] or facts["cut"] or cells.empty:
        return None
    paired = Paired(run.per_query, table)
    values = paired.values(run.metric)[list(cells["row"])]
    best = str(values.mean().idxmax())
    differences = values.drop(columns=best).sub(values[best], axis=0)
    tied, detectable = [], None
    if len(differences.columns):
        tied = list(differences.columns[holm(paired.resampler.p_values(differences)) >= ALPHA])
        limits = paired.resampler.detectable(differences)
        if limits.any() and paired.resampler.groups >= FEWEST_GROUPS:
            detectable = float(np.median(limits[limits > 0]))
    costs = [column for column in ("vectors", "seconds") if column in cells]
    cheapest = cells[cells["row"].isin([best, *tied])].sort_values(costs).iloc[0]
    return Recommendation(best, tied, cheapest["row"], cheapest["config"], detectable)


def command(overrides: list[str]) -> str:
    return shlex.join(["deeppick", "run", *overrides])


def complete_command(run: Run) -> str:
    """The command that runs the same experiment on everything, uncut."""
    changes = {"sample_documents": "null", "sample_queries": "null", "max_tokens": "null"}
    if any(row.get("windows") is False for row in run.manifest["config"]["rows"]):
        changes["experiment"] = "chunk_size"  # one pass cannot read documents of any length
    kept = [o for o in run.manifest["command"] if o.partition("=")[0] not in {*changes, "out"}]
    return command(kept + [f"{key}={value}" for key, value in changes.items()])
