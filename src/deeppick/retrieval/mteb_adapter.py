"""Run any `Retriever` inside `mteb.evaluate`."""

from typing import Any

from mteb.models import ModelMeta

from deeppick.retrieval.index import Index
from deeppick.retrieval.retriever import Retriever
from deeppick.storage import digest
from deeppick.text.spans import document_text


class MtebRetriever:
    """Implements mteb's `SearchProtocol`."""

    def __init__(self, retriever: Retriever) -> None:
        self._retriever = retriever
        self._index: Index | None = None
        # mteb caches results by name and revision, so both must follow the configuration.
        model = retriever.encoder.revision if retriever.dense else ""
        self.mteb_model_meta = ModelMeta.create_empty(
            {
                "name": f"deeppick/{retriever.config.method}",
                "revision": digest(repr(retriever.config), model),
            }
        )

    def index(self, corpus: Any, **_: Any) -> None:
        texts = {row["id"]: document_text(row.get("title"), row["text"]) for row in corpus}
        self._index = self._retriever.index(texts)

    def search(
        self, queries: Any, *, top_k: int, top_ranked: dict[str, list[str]] | None = None, **_: Any
    ) -> dict[str, dict[str, float]]:
        assert self._index is not None, "mteb calls index() before search()"
        depth = len(self._index.doc_ids) if top_ranked else top_k
        results = {}
        found = self._index.search_many(list(queries["text"]), depth)
        for query, hits in zip(queries["id"], found, strict=True):
            allowed = set(top_ranked.get(query, ())) if top_ranked else None
            results[query] = {
                h.doc_id: h.score for h in hits if allowed is None or h.doc_id in allowed
            }
        return results
