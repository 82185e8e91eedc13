"""Search indexed documents. A document scores as its best span."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from deeppick.errors import InputError
from deeppick.models.protocols import Scores, Vectors
from deeppick.scoring.protocols import SpanIndex
from deeppick.settings import checked_count, checked_question
from deeppick.text.spans import Integers, Spans, ragged_ranges

_SCORES_AT_ONCE = 100_000_000
_QUESTIONS_AT_ONCE = 512


class Hit(NamedTuple):
    doc_id: str
    score: float
    start: int
    end: int


class Index:
    """Row i of `spans` and `vectors` belongs to the document `doc_ids[owners[i]]`."""

    def __init__(self, doc_ids: Sequence[str], spans: Sequence[Spans], scores: SpanIndex) -> None:
        self.doc_ids = list(doc_ids)
        self.spans: Spans = np.concatenate(spans)
        self._counts = np.array([len(own) for own in spans])
        self._firsts = np.cumsum(self._counts) - self._counts
        self.owners: Integers = np.repeat(np.arange(len(spans)), self._counts)
        self._scores = scores
        # trec_eval puts the greater id first among equal scores.
        self._tie_order = np.argsort(np.argsort(np.array(list(map(str, doc_ids)), dtype=object)))

    @property
    def vectors(self) -> Vectors | None:
        """Unit vectors; None for BM25, and one for each document for `hybrid`."""
        return self._scores.vectors

    @property
    def seconds(self) -> float:
        return self._scores.seconds

    def chunk_scores(self, question: str) -> Scores:
        """A score for each row of `spans`."""
        return next(self._blocks([question]))[0]

    def search(self, question: str, k: int = 10) -> list[Hit]:
        """The best documents, each with its best span."""
        return self.search_many([question], k)[0]

    def search_many(self, questions: Sequence[str], k: int = 10) -> list[list[Hit]]:
        k = min(checked_count("k", k), len(self.doc_ids))
        results = []
        for block in self._blocks(questions):
            unchunked = block.shape[1] == len(self.doc_ids)
            by_document = block if unchunked else np.maximum.reduceat(block, self._firsts, axis=1)
            for by_span, scores in zip(block, by_document, strict=True):
                top = np.flatnonzero(scores >= np.partition(scores, -k)[-k])
                top = top[np.lexsort((self._tie_order[top], scores[top]))[::-1][:k]]
                rows = ragged_ranges(self._firsts[top], self._counts[top])
                best = rows[by_span[rows] == np.repeat(scores[top], self._counts[top])]
                first_best = np.diff(self.owners[best], prepend=-1) != 0
                results.append(self._hits(best[first_best], by_span))
        return results

    def passages(self, questions: Sequence[str], budget: int) -> list[list[Hit]]:
        """The best spans of all documents, up to `budget` characters; the last is cut to fit."""
        budget, lengths = checked_count("budget", budget), np.diff(self.spans).ravel()
        enough = min(budget, len(lengths))
        results = []
        for block in self._blocks(questions):
            for scores in block:
                rows = np.flatnonzero(scores >= np.partition(scores, -enough)[-enough])
                rows = rows[np.argsort(-scores[rows], kind="stable")]
                used = np.cumsum(lengths[rows])
                hits = self._hits(rows[: np.searchsorted(used, budget) + 1], scores)
                excess = max(int(used[len(hits) - 1]) - budget, 0)
                results.append([*hits[:-1], hits[-1]._replace(end=hits[-1].end - excess)])
        return results

    def _blocks(self, questions: Sequence[str]) -> Iterator[Scores]:
        if isinstance(questions, str):
            raise InputError("Give a list of questions, or use search() for one.")
        size = int(np.clip(_SCORES_AT_ONCE // len(self.spans), 1, _QUESTIONS_AT_ONCE))
        for start in range(0, len(questions), size):
            yield self._scores.score([checked_question(q) for q in questions[start : start + size]])

    def _hits(self, rows: Integers, scores: Scores) -> list[Hit]:
        names = [self.doc_ids[owner] for owner in self.owners[rows].tolist()]
        return list(map(Hit, names, scores[rows].tolist(), *self.spans[rows].T.tolist()))
