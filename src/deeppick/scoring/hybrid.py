"""BM25 and one dense vector for each document, under one rule for every corpus.

Each part is standardised over the documents. A single vector describes a short document well and
a long one badly, so the dense parts count in proportion to how short the documents are. The
weights were chosen on a hashed quarter of the queries (experiments/tune_hybrid.py).
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from deeppick.models.protocols import Scores
from deeppick.scoring.bm25 import BM25Scorer
from deeppick.scoring.dense import DenseScorer, Request
from deeppick.text.spans import Spans, whole

_SHORT_CHARACTERS = 1200
_DENSE_TOKENS = 1024
_FEEDBACK_DOCUMENTS = 5


class HybridWeights(NamedTuple):
    window: float = 0.6
    """The best window's share of the lexical score; the whole document has the rest."""
    dense: float = 3.0
    feedback: float = 3.0
    """For likeness to the first results."""


@dataclass(frozen=True)
class HybridScorer:
    dense: DenseScorer

    @property
    def dense_tokens(self) -> int:
        return min(self.dense.encoder.max_tokens, _DENSE_TOKENS)

    def request(self, text: str) -> Request:
        head = self.dense.encoder.tokenizer.cut(text, self.dense_tokens)
        return head, whole(head)

    def index(self, texts: Sequence[str], spans: Sequence[Spans]) -> "HybridIndex":
        return HybridIndex(self, texts, spans)


class HybridIndex:
    def __init__(self, scorer: HybridScorer, texts: Sequence[str], spans: Sequence[Spans]) -> None:
        self._dense = scorer.dense.index(*zip(*map(scorer.request, texts), strict=True))
        started = time.perf_counter()
        self._whole = BM25Scorer().index(texts, [whole(text) for text in texts])
        self._windows = BM25Scorer().index(texts, spans)
        self._counts = np.array([len(own) for own in spans])
        self._shortness = float(
            np.mean([_SHORT_CHARACTERS / max(len(t), _SHORT_CHARACTERS) for t in texts])
        )
        self.vectors = self._dense.vectors
        self.seconds = self._dense.seconds + time.perf_counter() - started

    def score(self, questions: Sequence[str], weights: HybridWeights | None = None) -> Scores:
        window, dense, feedback = weights or HybridWeights()
        by_window = self._windows.score(questions)
        best = np.maximum.reduceat(by_window, np.cumsum(self._counts) - self._counts, axis=1)
        fused = window * _standard(best) + (1 - window) * _standard(self._whole.score(questions))
        fused += dense * self._shortness * _standard(self._dense.score(questions))
        # Among a handful of documents, the first results are simply all of them.
        if len(self._counts) >= 10 * _FEEDBACK_DOCUMENTS:
            first = np.argpartition(-fused, _FEEDBACK_DOCUMENTS, axis=1)[:, :_FEEDBACK_DOCUMENTS]
            likeness = self.vectors[first].mean(axis=1) @ self.vectors.T
            fused += feedback * self._shortness * _standard(likeness)
        # A document's best window carries its score; the others fall short by their own BM25.
        shortfall = window * (np.repeat(best, self._counts, axis=1) - by_window) / _spread(best)
        scores: Scores = np.repeat(fused, self._counts, axis=1) - shortfall
        return scores


def _spread(scores: Scores) -> Scores:
    spread = scores.std(axis=1, keepdims=True)
    return np.where(spread > 1e-6, spread, np.float32(1))


def _standard(scores: Scores) -> Scores:
    standard: Scores = (scores - scores.mean(axis=1, keepdims=True)) / _spread(scores)
    return standard
