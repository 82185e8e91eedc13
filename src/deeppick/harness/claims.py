"""Verdicts on claims that an experiment's configuration states in advance."""

from typing import Any

import numpy as np
import pandas as pd

from deeppick.harness.config import Claim
from deeppick.harness.results import Run
from deeppick.harness.statistics import FEWEST_GROUPS
from deeppick.harness.summary import Paired, select

HOLDS, CONTRADICTED, UNDECIDED, NOT_TESTED = "holds", "contradicted", "undecided", "not tested"

_COLUMNS = ["claim", "text", "dataset", "verdict", "difference", "low", "high", "reason"]


def verdicts(run: Run) -> pd.DataFrame:
    """A row for each claim and data set."""
    rows = [
        {"claim": claim.id, "text": claim.text, "dataset": dataset, **_judge(run, claim, dataset)}
        for claim in map(Claim.parse, run.manifest["config"]["claims"])
        for dataset in claim.datasets
    ]
    return pd.DataFrame(rows, columns=_COLUMNS)


def decide(claim: Claim, low: float, high: float) -> str:
    """By the 95% interval. Equality holds only if all of it lies within the margin."""
    if claim.expect == "equal":
        holds = -claim.margin < low and high < claim.margin
        fails = low > claim.margin or high < -claim.margin
    else:
        holds, fails = (low > 0, high < 0) if claim.expect == "higher" else (high < 0, low > 0)
    return HOLDS if holds else CONTRADICTED if fails else UNDECIDED


def _judge(run: Run, claim: Claim, dataset: str) -> dict[str, Any]:
    cells = run.scores[run.scores["table"] == dataset]
    if cells.empty:
        return {"verdict": NOT_TESTED, "reason": "the data set was not run"}
    subject = select(cells, claim.of)
    weights = _weights(subject, None if claim.against is None else select(cells, claim.against))
    if weights is None:
        return {"verdict": NOT_TESTED, "reason": "its cells did not run"}
    if (subject["context"] < subject["max_tokens"]).any():
        return {"verdict": NOT_TESTED, "reason": "the model's context is shorter than the cut"}

    paired = Paired(run.per_query, dataset)
    contrast = paired.values(run.metric)[weights.index] @ weights
    low, high = paired.resampler.interval(contrast).ravel()
    verdict, reason = decide(claim, low, high), None
    # Resampling cannot see what a handful of documents, or a sample without one miss, leaves out.
    if paired.resampler.groups < FEWEST_GROUPS or low == high:
        verdict, reason = UNDECIDED, "too few documents differ to estimate an interval"
    return {
        "verdict": verdict,
        "difference": contrast.mean(),
        "low": low,
        "high": high,
        "reason": reason,
    }


def _weights(subject: pd.DataFrame, against: pd.DataFrame | None) -> pd.Series | None:
    """The contrast between rows: a difference of means, or the slope against log2 of the size."""
    if against is not None:
        if subject.empty or against.empty:
            return None
        sides = [pd.Series(s / len(rows), rows["row"]) for s, rows in ((1, subject), (-1, against))]
        return pd.concat(sides)
    if subject["chunk_size"].nunique() < 2:
        return None
    sizes = np.log2(subject["chunk_size"].to_numpy(dtype=float))
    centred = sizes - sizes.mean()
    return pd.Series(centred / (centred @ centred), subject["row"])
