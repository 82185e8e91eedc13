"""From per-query scores to a table: means, intervals, and tests against the baseline."""

from typing import Any

import numpy as np
import pandas as pd

from deeppick.harness.config import Filter
from deeppick.harness.metrics import COUNTS, METRIC_LABELS
from deeppick.harness.statistics import Resampler, holm

OK, NOT_RUN = "ok", "not run"


def select(scores: pd.DataFrame, wanted: Filter) -> pd.DataFrame:
    """The cells that ran and match."""
    keep = scores["status"] == OK
    for column, value in wanted.items():
        cells = scores.get(column, pd.Series(np.nan, scores.index))
        keep &= (
            cells.isna()
            if value is None
            else cells.isin(value if isinstance(value, list) else [value])
        )
    return scores[keep]


class Paired:
    """One table's reported queries, with a column of scores for each row."""

    def __init__(self, per_query: pd.DataFrame, table: str) -> None:
        self.all = per_query[per_query["table"] == table]
        self._reported = self.all[self.all["reported"]]
        groups = self._reported.groupby("query_id")["group"].first()
        self.queries = groups.index
        self.resampler = Resampler(groups.to_numpy())

    def values(self, metric: str) -> pd.DataFrame:
        wide = self._reported.pivot(index="query_id", columns="row", values=metric)
        return wide.loc[self.queries].dropna()


def summarise(
    cells: pd.DataFrame, per_query: pd.DataFrame, metric: str, baseline: Filter
) -> pd.DataFrame:
    """`cells` with its statistics. The tests of one table are one family."""
    results: dict[Any, dict[str, Any]] = {}
    for table, rows in select(cells, {}).groupby("table", sort=False):
        paired = Paired(per_query, str(table))
        names = list(rows["row"])
        columns: dict[str, Any] = {}
        for name in METRIC_LABELS:
            if name not in per_query or (values := paired.values(name)).empty:
                continue
            # Only some of a user's questions may quote evidence.
            some = paired.all.groupby("query_id")["group"].first()[values.index]
            resampler = paired.resampler if len(values) == len(paired.queries) else Resampler(some)
            columns[name] = values[names].mean().to_numpy()
            interval = resampler.interval(values[names]).clip(0, None if name in COUNTS else 1)
            columns[f"{name}_low"], columns[f"{name}_high"] = interval
        if not paired.all["reported"].all():
            columns[f"{metric}_all_queries"] = (
                paired.all.groupby("row")[metric].mean()[names].to_numpy()
            )

        base = [*select(rows, baseline)["row"], *names][0]
        others = np.array(names) != base
        values = paired.values(metric)
        differences = values[names].to_numpy() - values[[base]].to_numpy()
        p_values = np.full(len(names), np.nan)
        p_values[others] = holm(paired.resampler.p_values(differences)[others])
        low, high = paired.resampler.interval(differences)
        columns |= {
            "baseline": base,
            "difference": differences.mean(axis=0),
            "difference_low": low,
            "difference_high": high,
            "p_holm": p_values,
            "wins": (differences > 0).sum(axis=0),
            "losses": (differences < 0).sum(axis=0),
            "queries": len(values),
            "groups": paired.resampler.groups,
        }
        results |= pd.DataFrame(columns, index=rows.index).to_dict("index")
    statistics = pd.DataFrame.from_dict(results, orient="index")
    return cells.drop(columns=statistics.columns, errors="ignore").join(statistics)
