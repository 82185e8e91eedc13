"""Recommendations and verdicts, from per-query scores that each test makes up."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from made_up import made_up_run

from deeppick.harness.claims import analysed, verdicts
from deeppick.harness.recommendation import by_table, overall

BEATS = {"id": "1", "text": "Late wins", "datasets": ["docs", "absent"], "expect": "higher"}
BEATS |= {"of": {"method": "late"}, "against": {"method": "none"}}


def noisy(mean, count, seed, reach=0.1):
    values = np.random.default_rng(seed).uniform(-reach, reach, count)
    return mean + values - values.mean()


def choice(rows, **options):
    return by_table(made_up_run({"docs": rows}, **options))["docs"]


def test_a_row_that_few_documents_cannot_rule_out_is_not_taken_for_equal():
    rows = {"bm25": noisy(0.49, 40, 0, 0.45), "naive 32": np.ones(40), "naive 64": np.ones(40)}
    found = choice(rows, per_document=5)
    assert (found.row, found.cheaper, found.rivals) == ("naive 64", None, ["naive 32"])


@pytest.mark.parametrize(
    ("count", "behind", "offer"), [(2000, 0.005, "bm25"), (50, 0.005, None), (2000, 0.025, None)]
)
def test_a_cheaper_row_is_offered_only_when_shown_to_be_within_the_margin(count, behind, offer):
    found = choice({"late 64": noisy(0.7, count, 0), "bm25": noisy(0.7 - behind, count, 1)})
    assert (found.row, found.cheaper) == ("late 64", offer)


@pytest.mark.parametrize(
    ("quoted", "metric", "row"),
    [
        (100, "evidence_recall", "naive 32"),
        (20, "evidence_recall", "naive 32"),
        (3, "ndcg@10", "bm25"),
    ],
)
def test_passages_decide_where_enough_questions_quote_them(quoted, metric, row):
    blank = np.where(np.arange(100) < quoted, 0, np.nan)
    evidence = {"bm25": blank + 0.6, "naive 32": blank + 0.83}
    found = choice({"bm25": np.ones(100), "naive 32": np.full(100, 0.99)}, evidence=evidence)
    assert (found.metric, found.row, found.cheaper) == (metric, row, None)


def test_that_many_more_questions_do_settle_it():
    def with_copies(copies):
        rows = {"late 64": noisy(0.62, 50, 0, 0.3), "naive 64": noisy(0.6, 50, 1, 0.3)}
        return choice({row: np.tile(values, copies) for row, values in rows.items()})

    copies = 1 + with_copies(1).more_questions / 50
    assert with_copies(int(copies * 1.1) + 1).more_questions == 0
    assert with_copies(int(copies * 0.7)).rivals == ["naive 64"]


def test_several_data_sets_get_the_row_with_the_best_mean_of_the_whole_ones():
    scores = {"a": (0.9, 0.8), "b": (0.3, 0.6), "sampled": (1, 0)}
    run = made_up_run(
        {name: {"bm25": [x] * 9, "late 8": [y] * 9} for name, (x, y) in scores.items()}
    )
    run.manifest["tables"]["sampled"]["sampled"] = True
    assert overall(run, by_table(run))["row"] == "late 8"


def test_claims_appear_only_for_data_that_was_run():
    run = made_up_run({"docs": {"none": [0] * 30, "late 64": [1] * 30}}, claims=[BEATS])
    assert verdicts(run)[["dataset", "verdict"]].to_numpy().tolist() == [["docs", "holds"]]


def test_each_model_gets_its_own_verdict():
    rows = {"none 1": 0.1, "late 1": 0.9, "none 2": 0.6, "late 2": 0.3, "bm25": 0}
    keywords = BEATS | {"id": "2", "against": {"method": "bm25"}}
    run = made_up_run({"docs": {r: [v] * 100 for r, v in rows.items()}}, claims=[BEATS, keywords])
    run.scores["model"] = list("aabba")
    found = verdicts(run)
    assert list(found["text"]) == ["Late wins, with a", "Late wins, with b"] * 2
    assert list(found["verdict"]) == ["holds", "contradicted", "holds", "holds"]
    assert list(found["difference"]) == pytest.approx([0.8, -0.3, 0.9, 0.3])


@pytest.mark.parametrize("flipped", [False, True])
@pytest.mark.parametrize(("other_rows", "other_claims"), [(0, 0), (3, 0), (0, 3)])
def test_a_claim_and_the_table_print_one_result(other_rows, other_claims, flipped):
    rows = {"none": [0] * 30, "late 64": [1] * 6 + [0] * 24}
    rows |= {f"naive {2**i}": [0] * 30 for i in range(other_rows)}
    stated = BEATS | {"expect": "lower", "of": BEATS["against"], "against": BEATS["of"]}
    others = [BEATS | {"id": str(i), "datasets": ["flat"]} for i in range(other_claims)]
    tables = {"docs": rows, "flat": {"none": [0] * 30, "late 64": [0] * 30}}
    run = analysed(made_up_run(tables, claims=[stated if flipped else BEATS, *others]))
    verdict, cell = verdicts(run).iloc[0], run.scores.iloc[1]
    assert verdict["verdict"] == ("undecided" if other_rows or other_claims else "holds")
    low = -verdict["high"] if flipped else verdict["low"]
    assert (verdict["p_holm"], low) == (cell["p_holm"], cell["difference_low"])


@pytest.fixture(scope="module")
def simulation():
    script = Path(__file__).parents[1] / "experiments" / "simulate_conclusions.py"
    simulation = SimpleNamespace(**runpy.run_path(str(script)))
    simulation.tables = list(simulation.populations())
    return simulation


def test_false_verdicts_are_rare_where_a_t_test_makes_many(simulation):
    nulls = simulation.nulls(simulation.real_differences(simulation.tables[::4]))
    shares = [
        simulation.share_holding(draw, documents, claims, 150)
        for draw in nulls.values()
        for documents, claims in ((6, 1), (30, 3), (200, 1))
    ]
    ours, t_tests = np.max(shares, axis=0)
    assert ours <= 0.05 and t_tests > 0.3


@pytest.mark.parametrize("documents", [5, 200])
def test_following_the_advice_loses_under_half_a_point(simulation, documents):
    found = simulation.recommendations(simulation.tables, documents, 40)
    assert found["loss"] <= 0.5 and found["loss if each offer is taken"] <= 0.5
    assert found["% wrongly sure"] <= 5
