import json
import shutil
from pathlib import Path

import ir_measures
import numpy as np
import pandas as pd
import pytest
from corpora import ANIMALS, DOCUMENTS, QRELS, QUERIES

from deeppick import DeeppickError, Retriever, Selector, UrlRanker
from deeppick.cli import main
from deeppick.harness import entry
from deeppick.harness.claims import verdicts
from deeppick.harness.metrics import ranking_scores
from deeppick.harness.overrides import CONF
from deeppick.harness.results import load_run
from deeppick.models.encoder import LocalEncoder

EXPERIMENTS = sorted(path.stem for path in (CONF / "experiment").glob("*.yaml"))
PUBLISHED = sorted(
    path.parent for path in (Path(__file__).parents[1] / "results").glob("*/manifest.json")
)
MANUAL = "".join(path.read_text("utf-8") for path in Path(__file__).parents[1].glob("docs/*.md"))


@pytest.mark.parametrize("experiment", EXPERIMENTS)
def test_every_experiment_runs_and_its_rows_load_in_production(run, need, experiment):
    kinds = {"selection": Selector, "url_ranking": UrlRanker}
    if experiment in (*kinds, "pipeline"):
        need("mmarco")
    result = run(f"experiment={experiment}", f"data={'zoo' if experiment in kinds else 'qmsum'}")
    scores = result.scores
    assert (scores["status"] == "ok").all()
    assert scores[result.metric].between(0, 1).all() and scores[result.metric].max() > 0
    assert (scores[f"{result.metric}_low"] <= scores[result.metric] + 1e-6).all()
    assert "data:image/png" in (result.folder / "report.html").read_text()
    if experiment != "pipeline":
        for config in scores["config"].unique():
            kinds.get(experiment, Retriever).from_config(result.folder / config)


def test_stored_scores_equal_the_loaded_retriever_and_the_trec_file(run):
    result = run("experiment=chunking", "chunk_sizes=[8]")
    cell = result.scores.set_index("row").loc["late 8"]
    index = Retriever.from_config(result.folder / cell["config"]).index(DOCUMENTS)
    ranked = {
        q: {hit.doc_id: hit.score for hit in index.search(text)} for q, text in QUERIES.items()
    }
    expected = ranking_scores({q: {d: grade} for q, d, grade in QRELS}, ranked)["ndcg@10"].mean()
    assert cell["ndcg@10"] == pytest.approx(expected, abs=1e-5)
    trec = ir_measures.read_trec_run(str(result.folder / "runs" / "qmsum.late-8.trec"))
    qrels = {q: {d.replace(" ", "%20"): grade} for q, d, grade in QRELS}
    assert (ir_measures.nDCG @ 10).calc_aggregate(qrels, trec) == pytest.approx(expected)
    assert "partial" in cell["marks"]


def test_a_short_context_model_marks_cells_and_leaves_claims_untested(run, tiny):
    result = run("experiment=truncation", "model.max_tokens=256")
    assert result.scores.set_index("row")["status"].to_dict() == {
        "none @192": "ok", "none @8192": "not run", "bm25 @192": "ok", "bm25 @8192": "ok"
    }  # fmt: skip
    result = run("experiment=chunking", "model.max_tokens=80", out="windows")
    assert "averages over windows of 80" in (result.folder / "report.md").read_text()
    assert set(verdicts(result)["verdict"]) == {"not tested"}


def test_claims_are_paired_differences_and_slopes(run):
    result = run("experiment=chunk_size", "chunk_sizes=[8,16,64]")
    score = result.scores.set_index("row")["ndcg@10"]
    judged = verdicts(result).query("dataset == 'qmsum'").set_index("claim")["difference"]
    late_lead = score[["late 8", "late 16"]].mean() - score[["naive 8", "naive 16"]].mean()
    slope = np.polyfit([3, 4, 6], score[["naive 8", "naive 16", "naive 64"]], 1)[0]
    assert (judged["6a"], judged["7a"]) == pytest.approx((late_lead, slope), abs=1e-5)


def test_shards_fill_the_cache_and_a_rerun_encodes_nothing(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    single = run("experiment=chunking", f"cache_dir={tmp_path / 'other'}", out="single")
    sharded = run("experiment=chunking", "shards=3", out="sharded")
    monkeypatch.setattr(LocalEncoder, "load", lambda _: pytest.fail("the model was loaded"))
    again = run("experiment=chunking", out="again")
    assert single.per_query.equals(sharded.per_query) and single.per_query.equals(again.per_query)


def test_own_data_is_read_whole_stays_text_and_gets_a_recommendation(run, tmp_path, capsys):
    folder = tmp_path / "=Données (2025) $x_$"
    folder.mkdir()
    lines = ["question,quote"]
    for i, text in enumerate(DOCUMENTS.values()):
        (folder / f"{i}.md").write_text(f"<script>alert({i})</script> {text}")
        lines.append(f"<b>{QUERIES[f'q{i}']},The {ANIMALS[i]} sleeps")
    (folder / "questions.csv").write_text("\n".join(lines))
    result = run("experiment=chunking", f"data={folder}")
    assert result.scores["max_tokens"].isna().all() and result.scores["evidence_recall"].max() == 1
    assert result.scores["dataset"][0] == folder.name
    assert pd.read_csv(result.folder / "scores.csv")["dataset"][0] == "'" + folder.name
    page = (result.folder / "report.html").read_text()
    assert "&lt;b&gt;Where" in page and "<script>" not in page
    assert r"\$x\_\$" in (result.folder / "report.tex").read_text()
    assert "the best is " in capsys.readouterr().out


@pytest.mark.parametrize("override", ["sample_documents=8", "max_tokens=50"])
def test_a_sampled_or_cut_run_recommends_nothing(run, override):
    report = (run("experiment=chunking", override).folder / "report.md").read_text()
    assert "the best is" not in report and "sample_documents=null" in report


def test_reports_rebuild_and_compare_from_stored_results(run, tmp_path, data_dir):
    first = run("experiment=baselines", out="a")
    second = run("experiment=chunking", out="b")
    sample = run("experiment=baselines", "sample_documents=8", out="c")
    shutil.rmtree(data_dir)
    before = (first.folder / "report.md").read_text()
    for arguments in (
        [first.folder],
        [first.folder, second.folder, sample.folder, "--out", tmp_path / "all"],
    ):
        with pytest.raises(SystemExit, match="0"):
            main(["report", *map(str, arguments)])
    assert (first.folder / "report.md").read_text() == before
    compared = load_run(tmp_path / "all").scores
    assert compared.groupby("table").size().to_dict() == {"qmsum of a and b": 6, "qmsum of c": 2}
    assert compared.set_index("row")["difference"]["b: bm25"] == 0


@pytest.mark.parametrize("folder", PUBLISHED, ids=lambda folder: folder.name)
def test_published_results_open_whole(folder):
    result = load_run(folder)
    means = result.per_query.query("reported").groupby(["table", "row"])[result.metric].mean()
    stored = result.scores.query("status == 'ok'").set_index(["table", "row"])[result.metric]
    assert stored.to_dict() == pytest.approx(means.to_dict(), abs=1e-5)
    assert not result.manifest["commit"].endswith("dirty")
    assert "seconds" not in result.scores
    assert f"results/{folder.name}/" in MANUAL


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "manifest.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(DeeppickError, match="upgrade"):
        load_run(tmp_path)


def test_the_command_line_wins_over_the_experiment_and_that_over_the_profile():
    assert len(entry.compose(["profile=full"]).chunk_sizes) == 8
    assert entry.compose(["experiment=chunking", "profile=full"]).chunk_sizes == [64]
    assert entry.compose(["experiment=chunking", "chunk_sizes=8"]).chunk_sizes == [8]
    for overrides, name in {
        "seed=0": "granite",
        "profile=blog": "jina",
        "model=e5_small": "e5",
    }.items():
        assert name in entry.compose(["experiment=truncation", overrides]).model.name


def test_an_experiment_outside_the_package(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text(
        "defaults: [chunking]\nchunk_sizes: [5]\nmodel: {name: org/a, query_prompt: 'a: '}\n"
    )
    config = entry.compose([f"experiment={path}"])
    assert (config.name, config.model.query_prompt, config.grid()[1]["chunk_size"]) == (
        "mine",
        "a: ",
        5,
    )
    assert entry.compose([f"experiment={path}", "model.name=org/b"]).model.query_prompt is None


@pytest.mark.parametrize(
    "path", ["Données", "Docs (2025)", "it's, here", "C:\\data\\", "${HOME}", "2025", "a=b"]
)
def test_any_path_survives_hydra(path):
    assert entry.compose([f"data={path}"]).data == [path]


def test_a_list_of_paths():
    assert entry.compose(["data=[Docs (2025), 'a,b',qmsum]"]).data == [
        "Docs (2025)",
        "a,b",
        "qmsum",
    ]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("chunk_size=64", "Did you mean chunk_sizes"),
        ("model=minilmm", "Unknown model 'minilmm'"),
        ("experiment=nope", "Choose from advise"),
        ("precision=int4", "precision"),
        ("chunk_sizes=[0]", "greater than 0"),
        ("seed=(", "Cannot read the settings"),
        ("chunking", "key=value"),
        ("experiment=url_ranking", "sessions.jsonl"),
    ],
)
def test_mistakes_get_a_short_message(capsys, override, message):
    with pytest.raises(SystemExit, match="2"):
        main(["run", override])
    assert message in capsys.readouterr().err


def test_bm25_reproduces_the_published_score(run, real_data):
    result = run(
        "experiment=baselines",
        "profile=full",
        "data=nfcorpus",
        f"data_dir={real_data}",
        "rows=[{method:bm25}]",
    )
    assert result.scores["ndcg@10"][0] == pytest.approx(0.3208, abs=0.004)
