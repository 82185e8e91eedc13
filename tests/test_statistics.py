import numpy as np
import pytest
from scipy import stats

from deeppick.harness.claims import decide
from deeppick.harness.config import Claim
from deeppick.harness.metrics import chance_ndcg, in_order, overlap, ranking_scores
from deeppick.harness.statistics import Resampler, holm


def test_ndcg_by_a_worked_example_and_a_missing_query_counts_as_zero():
    scores = ranking_scores(
        {"q": {"a": 2, "b": 1}, "lost": {"a": 1}}, {"q": in_order(["x", "a", "b"])}
    )
    assert scores["ndcg@10"]["q"] == pytest.approx((2 / np.log2(3) + 1 / 2) / (2 + 1 / np.log2(3)))
    assert scores["mrr"].to_dict() == {"q": 0.5, "lost": 0}


def test_chance_is_the_mean_of_random_orders():
    grades, dice = {"0": 2, "1": 1, "2": 0}, np.random.default_rng(0)
    run = {str(i): in_order(list(map(str, dice.permutation(15)))) for i in range(3000)}
    simulated = ranking_scores(dict.fromkeys(run, grades), run)["ndcg@10"].mean()
    assert chance_ndcg(grades, 15) == pytest.approx(simulated, abs=0.015)


def test_overlap_counts_each_character_once():
    assert overlap([(0, 10), (5, 20)], [(15, 30), (16, 18)]) == (5, 20, 15)


@pytest.mark.parametrize("groups", [4, 12, 60])
def test_intervals_and_tests_keep_their_level_when_queries_cluster(groups):
    dice, labels = np.random.default_rng(0), np.repeat(np.arange(groups), 10)
    noise = dice.normal(size=(groups, 400))[labels] + dice.normal(size=(len(labels), 400))
    low, high = Resampler(labels).interval(noise)
    assert 0.91 <= np.mean((low < 0) & (high > 0)) <= 0.98
    assert np.mean(Resampler(labels).p_values(noise) < 0.05) <= 0.08
    low, high = Resampler(np.arange(len(labels))).interval(noise)
    assert np.mean((low < 0) & (high > 0)) < 0.75


def test_p_values_match_scipys_exact_test():
    differences = np.random.default_rng(1).normal(0.5, 1, 12)
    exact = stats.permutation_test((differences,), np.mean, permutation_type="samples").pvalue
    assert Resampler(np.arange(12)).p_values(differences)[0] == pytest.approx(exact, abs=0.01)
    assert Resampler(np.arange(12)).p_values(np.zeros(12))[0] == 1


def test_holm_by_a_worked_example():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


@pytest.mark.parametrize(
    ("expect", "low", "high", "verdict"),
    [
        ("higher", 0.001, 0.2, "holds"),
        ("higher", -0.01, 0.2, "undecided"),
        ("lower", 0.001, 0.2, "contradicted"),
        ("equal", -0.005, 0.009, "holds"),
        ("equal", -0.05, 0.05, "undecided"),
        ("equal", 0.002, 0.03, "undecided"),
        ("equal", -0.2, -0.02, "contradicted"),
    ],
)
def test_verdicts(expect, low, high, verdict):
    assert decide(Claim(id="1", text="", datasets=[], expect=expect, of={}), low, high) == verdict
