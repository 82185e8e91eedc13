"""Retrieve, let the selector pick each top document's snippet, let the URL ranker reorder them."""

import time
from functools import lru_cache

from deeppick.harness.data.dataset import Dataset
from deeppick.harness.metrics import NDCG, in_order, ranking_scores
from deeppick.harness.progress import progress
from deeppick.harness.recorder import Recorder
from deeppick.harness.tasks import retrieval
from deeppick.harness.tasks.rows import Row
from deeppick.models.loading import load_reranker
from deeppick.ranking.pool import UrlPool
from deeppick.ranking.ranker import UrlRanker
from deeppick.retrieval.retriever import Retriever
from deeppick.selection.selector import Selector

METRIC = NDCG

_SNIPPET_CHARACTERS = 400
_URL_SIGNALS = ("url_words", "frequency", "host", "path", "depth", "freshness", "gated")


class Plan(retrieval.Plan):
    quick_queries = 20

    def measure_row(
        self, recorder: Recorder, dataset: Dataset, row: Row, retriever: Retriever
    ) -> None:
        reranker, top = self.config.cross_encoder(), self.config.top_documents
        selector = Selector(reranker=reranker).load()
        rankers = {
            "selector": UrlRanker(method="reranker", reranker=reranker),
            "ranker": UrlRanker(reranker=reranker, without=_URL_SIGNALS).load(),
        }
        recorder.model(load_reranker(reranker))
        page = lru_cache(32)(lambda doc: selector.index(dataset.documents[doc]))

        _, hits, costs = self.search(dataset, retriever)
        orders = {"retrieve": {query: [hit.doc_id for hit in own] for query, own in hits.items()}}
        seconds = dict.fromkeys(("retrieve", *rankers), costs["seconds"])
        with progress(dataset.name, len(hits), "queries") as bar:
            for query, documents in orders["retrieve"].items():
                question, started = dataset.queries[query], time.perf_counter()
                by_url = {
                    f"https://document.invalid/{i}": doc for i, doc in enumerate(documents[:top])
                }
                pool = UrlPool()
                for rank, (url, doc) in enumerate(by_url.items(), 1):
                    snippet = page(doc).select(question, _SNIPPET_CHARACTERS, max_snippets=1)
                    pool.add(url, snippet=str(snippet), rank=rank)
                for stage, ranker in rankers.items():
                    ranking = ranker.rank(question, pool, per_host=None, limit=None)
                    order = [by_url[item.url] for item in ranking if item.url in by_url]
                    orders.setdefault(stage, {})[query] = order + documents[top:]
                    seconds[stage] += time.perf_counter() - started
                bar.update()

        configs = {
            "retrieve": row.config,
            "selector": selector.config,
            "ranker": rankers["ranker"].config,
        }
        for stage, by_query in orders.items():
            run = {query: in_order(order) for query, order in by_query.items()}
            scores = ranking_scores(dataset.qrels, run)
            name = row.name if stage == "retrieve" else f"{row.name} + {stage}"
            columns = row.columns | costs | {"stage": stage, "seconds": seconds[stage]}
            recorder.cell(dataset.name, name, configs[stage], scores, run, **columns)
