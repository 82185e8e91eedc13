"""A dense signal at the price of a lookup: each question token meets its nearest token in a span.

A multilingual model's input vectors put "river", "река" and "河" close together, so this finds
what BM25 cannot. Rare tokens count for more, as in BM25.
"""

import numpy as np

from deeppick.models.protocols import Scores, Vectors
from deeppick.models.static import TokenTable
from deeppick.scoring.counts import Counts
from deeppick.text.spans import Integers

_QUESTION_TOKENS = 64


class TokenMatchIndex:
    def __init__(self, table: TokenTable, words: Counts) -> None:
        self._table = table
        tokens = words.analysed(table.ids)
        self._held, self._edges = tokens.matrix.indices, tokens.matrix.indptr
        holders = np.bincount(self._held, minlength=len(tokens.columns)).astype(np.float32)
        self._idf = np.log(len(self._edges) / (holders + 0.5))
        vectors = table.vectors(list(tokens.columns))
        # What the page's tokens have in common, mostly their language, says nothing about a span.
        self._centre = holders @ vectors / max(holders.sum(), 1)
        self._vectors = self._directions(vectors)

    def score(self, question: str, firsts: Integers) -> tuple[Scores, Scores]:
        """Scores for each span, and for each group of spans that begins at one of `firsts`."""
        by_span = np.zeros(len(self._edges) - 1, dtype=np.float32)
        by_group = np.zeros(len(firsts), dtype=np.float32)
        ids = sorted(set(self._table.ids([question])[0]))
        if not ids or not len(self._held):
            return by_span, by_group
        similarities = self._directions(self._table.vectors(ids)) @ self._vectors.T
        weights = self._idf[similarities.argmax(axis=1)]
        rarest = np.argsort(-weights, kind="stable")[:_QUESTION_TOKENS]
        weights = weights[rarest] / max(float(np.linalg.norm(weights[rarest])), 1e-9)
        filled = np.diff(self._edges) > 0
        nearest = np.zeros_like(by_span)
        for weight, row in zip(weights, similarities[rarest], strict=True):
            nearest[filled] = np.maximum.reduceat(row[self._held], self._edges[:-1][filled])
            by_span += weight * nearest
            by_group += weight * np.maximum.reduceat(nearest, firsts)
        return by_span, by_group

    def _directions(self, vectors: Vectors) -> Vectors:
        vectors -= self._centre
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
        return vectors
