"""Jina's API in the place of a local encoder or reranker. Nothing is downloaded."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy.special import logit

from deeppick.errors import UnsupportedError
from deeppick.jina.client import API_URL, MAX_INPUTS, JinaClient
from deeppick.jina.transport import JinaError
from deeppick.models.config import API_PREFIX, ModelConfig, Role
from deeppick.models.protocols import Scores, Vectors, unit_vectors
from deeppick.models.reranker import RememberingReranker
from deeppick.storage import digest
from deeppick.text.boundaries import by_tokens
from deeppick.text.spans import Spans, slices
from deeppick.text.tokens import EstimatingTokenizer, Tokenizer

_TASKS = {"query": "retrieval.query", "document": "retrieval.passage"}
_TOO_LONG = re.compile(r"token|too long|length", re.IGNORECASE)
_LISTWISE = re.compile(r"reranker-v[3-9]")
# Listwise scores are cosines; this spreads them about as wide as a cross-encoder's logits.
_COSINE_TO_LOGIT = 15.0


@cache
def shared_client(base_url: str | None = None) -> JinaClient:
    """The client behind `jina-api:` models; its `usage` counts their tokens."""
    return JinaClient(api_url=base_url or API_URL)


class JinaEncoder:
    revision = precision = "api"
    dimension = 1024
    shares_passes = False

    def __init__(self, config: ModelConfig) -> None:
        if config.pooling or config.query_prompt or config.document_prompt:
            raise UnsupportedError(
                "Jina's API chooses pooling and prompts itself; leave them unset."
            )
        self.config, self.name, self._base_url = config, config.name, config.base_url
        self._model = config.name.removeprefix(API_PREFIX)
        self.max_tokens = config.max_tokens or 8192
        self.tokenizer: Tokenizer = EstimatingTokenizer()
        self.late_obstacle = None
        if not self._model.endswith(("-v3", "-v4")):
            self.late_obstacle = f"Jina's API has no late chunking for {self._model}"

    def load(self) -> JinaClient:
        return shared_client(self._base_url)

    def fingerprint(self, role: Role) -> str:
        return digest(self.name, self._base_url or API_URL, str(self.max_tokens))

    def encode(self, texts: Sequence[str], role: Role) -> Vectors:
        return self._embed(texts, role, late=False, overlap=0)

    def encode_late(
        self, texts: Sequence[str], spans: Sequence[Spans], window_overlap: float
    ) -> list[Vectors]:
        if any((own[1:, 0] < own[:-1, 1]).any() for own in spans):
            raise UnsupportedError(
                "Jina's API joins late chunks end to end, so they cannot overlap."
            )
        return [
            self._embed(slices(text, own), "document", late=True, overlap=window_overlap)
            for text, own in zip(texts, spans, strict=True)
        ]

    def _embed(self, texts: Sequence[str], role: Role, late: bool, overlap: float) -> Vectors:
        """Texts longer than a request are split, and their parts averaged."""
        room = self.max_tokens - self.tokenizer.overhead
        parts = [slices(text, by_tokens(text, self.tokenizer, room)) for text in texts]
        pieces = [piece for own in parts for piece in own]
        sizes = np.array([max(len(own.ids), 1) for own in self.tokenizer.tokenize_many(pieces)])
        ends = np.cumsum(sizes)
        blocks, done = [], 0
        while done < len(pieces):
            context = min(room * overlap, room - sizes[done])
            first = int(np.searchsorted(ends - sizes, ends[done] - sizes[done] - context))
            first = max(first, done - int(MAX_INPUTS * overlap))
            last = int(np.searchsorted(ends, ends[first] - sizes[first] + room, side="right"))
            last = min(max(last, done + 1), first + MAX_INPUTS)
            blocks.append(self._request(pieces[first:last], role, late)[done - first :])
            done = last
        firsts = np.cumsum([0, *map(len, parts)])[:-1]
        return unit_vectors(
            np.add.reduceat(np.concatenate(blocks) * sizes[:, None], firsts), self.name
        )

    def _request(self, texts: list[str], role: Role, late: bool) -> Vectors:
        """Our token counts are estimates; what the service finds too long is sent in halves."""
        try:
            # A blank chunk keeps its place, or every later vector would shift.
            inputs = [text if text.strip() else "." for text in texts]
            return self.load().embed(inputs, self._model, _TASKS[role], late)
        except JinaError as error:
            small = sum(map(len, texts)) < self.max_tokens // 8
            if error.status not in (400, 413, 422) or not _TOO_LONG.search(str(error)) or small:
                raise
        if len(texts) == 1:
            middle = len(texts[0]) // 2
            halves = self._request([texts[0][:middle], texts[0][middle:]], role, late)
            return unit_vectors(halves.sum(axis=0, keepdims=True), self.name)
        middle = len(texts) // 2
        return np.concatenate(
            [self._request(h, role, late) for h in (texts[:middle], texts[middle:])]
        )


class JinaReranker(RememberingReranker):
    revision = precision = "api"

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config, self.name, self._base_url = config, config.name, config.base_url
        self._listwise = bool(_LISTWISE.search(config.name))

    def load(self) -> JinaClient:
        return shared_client(self._base_url)

    def score(self, question: str, texts: Sequence[str]) -> Scores:
        if self._listwise:  # a score depends on the other texts, so none is remembered
            return np.array(self._compute(question, list(texts)), dtype=np.float32)
        return super().score(question, texts)

    def _compute(self, question: str, texts: list[str]) -> Sequence[float]:
        inputs = [text if text.strip() else "." for text in texts]
        scores = np.array(self.load().rerank(question, inputs, self.name.removeprefix(API_PREFIX)))
        if self._listwise:
            return list(_COSINE_TO_LOGIT * scores)
        # What lies outside a probability's range keeps its order.
        inside = np.clip(scores, 1e-6, 1 - 1e-6)
        return list(logit(inside) + scores - inside)
