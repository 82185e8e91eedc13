"""Verdicts on claims that an experiment's configuration states in advance."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd

from deeppick.harness.config import Claim
from deeppick.harness.results import Run
from deeppick.harness.statistics import Estimate, Finding, family
from deeppick.harness.summary import (
    TEST_COLUMNS,
    baseline_row,
    paired_metrics,
    select,
    summarise,
)

HOLDS, CONTRADICTED, UNDECIDED, NOT_TESTED = "holds", "contradicted", "undecided", "not tested"

_COLUMNS = ["claim", "text", "dataset", "verdict", "difference", "low", "high", "p_holm", "reason"]
_NOTHING = Finding(np.nan, np.nan, np.nan, np.nan)


@dataclass
class _Test:
    claim: Claim
    table: str
    weights: dict[str, float]
    obstacle: str | None
    finding: Finding = _NOTHING
    twin: str | None = None
    """The row whose test against the baseline is this same comparison."""


def verdicts(run: Run) -> pd.DataFrame:
    """A row for each claim and each data set of it that was run. They are one family of tests."""
    rows = [
        [
            *(test.claim.id, test.claim.text, test.table),
            NOT_TESTED if test.obstacle else decide(test.claim, *test.finding[1:3]),
            *test.finding,
            test.obstacle,
        ]
        for test in _tests(run)
    ]
    return pd.DataFrame(rows, columns=_COLUMNS)


def analysed(run: Run) -> Run:
    """The run with its statistics worked out afresh from the per-query scores."""
    scores = summarise(run.scores, run.per_query, run.metric, run.manifest["config"]["baseline"])
    for test in _tests(run):
        if test.twin:
            cell = (scores["table"] == test.table) & (scores["row"] == test.twin)
            scores.loc[cell, TEST_COLUMNS] = list(_signed(test.finding, test.weights[test.twin]))
    return replace(run, scores=scores)


def decide(claim: Claim, low: float, high: float) -> str:
    """By the interval. Equality holds only if all of it lies within the margin."""
    if claim.expect == "equal":
        holds = -claim.margin < low and high < claim.margin
        fails = low > claim.margin or high < -claim.margin
    else:
        holds, fails = (low > 0, high < 0) if claim.expect == "higher" else (high < 0, low > 0)
    return HOLDS if holds else CONTRADICTED if fails else UNDECIDED


def judge(claims: list[Claim], estimates: list[Estimate]) -> list[Finding]:
    """Each p-value is the smallest alpha at which `decide` gives a verdict, corrected."""
    p_values = [
        min(
            max(own.p_above(-claim.margin), own.p_below(claim.margin)),
            own.p_above(claim.margin),
            own.p_below(-claim.margin),
        )
        if claim.expect == "equal"
        else own.p_value()
        for claim, own in zip(claims, estimates, strict=True)
    ]
    return family(estimates, p_values)


def _tests(run: Run) -> list[_Test]:
    config = run.manifest["config"]
    cells = {str(table): own for table, own in run.scores.groupby("table")}
    paired = cache(lambda table: paired_metrics(run.per_query, table)[run.metric])
    in_table = cache(lambda table, base: paired(table).against(base))
    tests = [
        test
        for claim in map(Claim.parse, config["claims"])
        for table in claim.datasets
        if table in cells
        for test in _planned(claim, table, cells[table])
    ]
    testable = [test for test in tests if not test.obstacle]
    estimates = [paired(test.table).contrast(test.weights) for test in testable]
    findings = judge([test.claim for test in testable], estimates)
    for test, finding in zip(testable, findings, strict=True):
        test.finding = finding
        base = baseline_row(cells[test.table], config["baseline"])
        is_pair = len(test.weights) == 2 and abs(test.weights.get(base, 0)) == 1
        if is_pair and test.claim.expect != "equal":
            # The table prints this comparison too: both get the stricter of the two corrections.
            (test.twin,) = test.weights.keys() - {base}
            other = _signed(in_table(test.table, base)[test.twin], test.weights[test.twin])
            test.finding = finding._replace(
                low=min(finding.low, other.low),
                high=max(finding.high, other.high),
                p=max(finding.p, other.p),
            )
    return tests


def _planned(claim: Claim, table: str, cells: pd.DataFrame) -> Iterator[_Test]:
    """One test for each model: a mean over models could hold where one of them contradicts it."""
    subject = select(cells, claim.of)
    against = None if claim.against is None else select(cells, claim.against)
    if "model" not in subject or subject["model"].nunique() < 2:
        yield _test(claim, table, subject, against)
        return
    for model, own in subject.groupby("model", sort=False):
        # A row that needs no model, such as BM25, is run once for all of them.
        same = against if against is None else against[against["model"] == model]
        named = claim.model_copy(update={"text": f"{claim.text}, with {model}"})
        yield _test(named, table, own, against if same is None or same.empty else same)


def _test(claim: Claim, table: str, subject: pd.DataFrame, against: pd.DataFrame | None) -> _Test:
    weights = _weights(subject, against)
    obstacle = None
    if not weights:
        obstacle = "the rows that it compares did not run"
    elif "context" in subject and (subject["context"] < subject["max_tokens"]).any():
        obstacle = "the model's context is shorter than the cut"
    return _Test(claim, table, weights, obstacle)


def _weights(subject: pd.DataFrame, against: pd.DataFrame | None) -> dict[str, float]:
    """The contrast between rows: a difference of means, or the slope against log2 of the size."""
    weights: defaultdict[str, float] = defaultdict(float)
    if against is None:
        sized = subject.dropna(subset="chunk_size")
        if sized["chunk_size"].nunique() > 1:
            sizes = np.log2(sized["chunk_size"].to_numpy(dtype=float))
            centred = sizes - sizes.mean()
            weights.update(zip(sized["row"], centred / (centred @ centred), strict=True))
    elif not subject.empty and not against.empty:
        for sign, side in ((1, subject), (-1, against)):
            for row in side["row"]:
                weights[row] += sign / len(side)
    return {row: weight for row, weight in weights.items() if weight}


def _signed(finding: Finding, sign: float) -> Finding:
    mean, low, high, p = finding
    return finding if sign > 0 else Finding(-mean, -high, -low, p)
