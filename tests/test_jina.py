import runpy
import time
from pathlib import Path

import numpy as np
import pytest
from jina_server import PAGE, embedding

from deeppick import Retriever, Selector, UrlPool, UrlRanker
from deeppick.jina.transport import JinaError
from deeppick.models import files
from deeppick.text.spans import slices


def test_search_read_and_usage(jina):
    client = jina.client()
    assert [(hit.rank, hit.date) for hit in client.search("tea", within="week")] == [
        (1, None),
        (2, "3 days ago"),
    ]
    assert jina.requests[0][1]["tbs"] == "qdr:w"
    assert client.search("nothing") == []
    assert client.read("https://a.test/").links[0] == ("Oolong", "/oolong")
    assert client.rerank("a b", ["c", "a b", "a"], "model") == [0, 1, 0.5]
    assert client.usage == {"search": 0, "reader": 11, "rerank": 7}
    with pytest.raises(JinaError, match="404"):
        client.read("https://a.test/missing")


def test_only_reader_works_without_a_key(jina, monkeypatch):
    monkeypatch.delenv("JINA_API_KEY")
    assert jina.client().read("https://a.test/").content == PAGE
    with pytest.raises(JinaError, match="JINA_API_KEY"):
        jina.client().search("tea")


def test_the_key_never_reaches_a_message(jina):
    with pytest.raises(JinaError, match="401") as caught:
        jina.client(api_key="secret-key").search("tea")
    assert "secret-key" not in str(caught.value)


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (400, {"detail": "no such model"}, "no such model"),
        (402, {"message": "top up"}, "balance"),
        (403, "<html>Forbidden</html>", "refused"),
        (422, {"detail": [{"msg": "field required"}]}, "field required"),
        (200, "<html>proxy</html>", "not JSON"),
        (200, {"data": [{"index": 0, "embedding": [1]}]}, "1 results for 2 inputs"),
    ],
)
def test_final_failures_are_not_retried(jina, status, body, cause):
    jina.scripted = [(status, body, {})]
    with pytest.raises(JinaError, match=cause):
        jina.client().embed(["a", "b"], "model", "retrieval.passage")
    assert len(jina.requests) == 1


def test_retries_are_bounded_and_respect_retry_after(jina):
    past = {"Retry-After": "Tue, 05 Mar 2024 10:00:00 GMT"}
    jina.scripted = [(429, {}, {"Retry-After": "0.2"}), (503, {}, past), (429, {}, {})]
    started = time.monotonic()
    assert len(jina.client().search("tea")) == 2
    assert time.monotonic() - started >= 0.2
    jina.requests, jina.scripted = [], [(500, {}, {})] * 9
    with pytest.raises(JinaError, match="500"):
        jina.client(attempts=3).search("tea")
    assert len(jina.requests) == 3
    jina.scripted = [(429, {}, {"Retry-After": "3600"})]
    with pytest.raises(JinaError, match="wait 3600"):
        jina.client().search("tea")


def test_a_time_out(jina):
    jina.delay = 0.3
    with pytest.raises(JinaError, match="Timeout"):
        jina.client(timeout=0.05, attempts=2).search("tea")


@pytest.mark.parametrize("characters_per_token", [4, 1])
@pytest.mark.parametrize("size", [30, 300])
def test_late_chunks_keep_their_places_across_requests(jina, prose, characters_per_token, size):
    jina.characters_per_token = characters_per_token
    text = prose[:900] + " " * 900 + prose * 2
    retriever = Retriever(
        method="late", model=jina.model("jina_api"), boundary="characters", chunk_size=size
    )
    index = retriever.index({"long": text, "short": "UNIQUE"})
    expected = np.array([embedding(chunk) for chunk in slices(text, index.spans[:-1])])
    assert np.allclose(
        index.vectors[:-1], expected / np.linalg.norm(expected, axis=1)[:, None], atol=1e-5
    )
    assert jina.requests[-1][1]["input"] == ["UNIQUE"]
    assert all(body["late_chunking"] for _, body in jina.requests)


def test_choosing_the_api_loads_no_local_model(jina, monkeypatch, prose):
    monkeypatch.setattr(
        files, "_snapshot", lambda config: pytest.fail(f"{config.name} was fetched")
    )
    documents = {"tea": "green tea leaves", "long": prose * 2}
    for method in ("none", "naive", "hybrid"):
        index = Retriever(method=method, model=jina.model("jina_api")).index(documents)
        assert index.search("green tea")[0].doc_id == "tea"
    reranker = jina.model("jina_reranker")
    assert "75 degrees" in str(Selector(reranker=reranker).select("brew green tea", PAGE, 200))
    pool = UrlPool()
    pool.add("https://a.test/", "coffee")
    pool.add("https://b.test/", "green tea")
    assert UrlRanker(reranker=reranker).rank("green tea", pool)[0].host == "b.test"


def test_the_example(jina, need):
    need("mmarco")
    example = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "research_step.py"))
    pool = UrlPool()
    found = example["research_step"]("What temperature for green tea?", pool, jina.client())
    assert "Brew green tea at 75 degrees." in found
    assert jina.requests[1][1]["url"] == "https://guide.test/green"
    assert [entry.address.key for entry in pool.unvisited()] == [
        "guide.test/oolong",
        "shop.test/oolong",
    ]
