"""Where is the evidence? Cheap signals rate every sentence; a reranker reads the best passages.

Each stage is a softmax over a weighted sum of signals, fitted so that a unit's score is the share
of the evidence that it is expected to hold (experiments/fit_selector.py).
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from deeppick.models.protocols import Reranker, Scores
from deeppick.models.static import TokenTable
from deeppick.scoring.bm25 import BM25Index, count_terms
from deeppick.scoring.counts import Counts
from deeppick.scoring.token_match import TokenMatchIndex
from deeppick.text.spans import Integers
from deeppick.text.units import Units
from deeppick.text.words import terms

Floats = NDArray[np.float64]
Signals = dict[str, Floats]
Weights = Mapping[str, Mapping[str, float]]

WEIGHTS: Weights = json.loads((files(__package__) / "cascade_weights.json").read_bytes())

_PASSAGE_SIZE = 400
_PARAGRAPH_SIZE = 250
_CONTEXTS = {"near": 1, "wide": 4}
_SIZE_PER_TOKEN = 4
_FEWEST_CANDIDATES = 8
_UNITS_READ_ALONE = 8
_LOGIT_RANGE = 12.0


@dataclass(frozen=True)
class CascadeScorer:
    table: TokenTable | None
    reranker: Reranker | None
    bm25: bool = True
    context: bool = True

    def index(self, texts: Sequence[str], units: Sequence[Units]) -> "CascadeIndex":
        return CascadeIndex(self, texts, units)


class CascadeIndex:
    """Units form passages, and passages form windows; none crosses into another text."""

    def __init__(self, scorer: CascadeScorer, texts: Sequence[str], units: Sequence[Units]) -> None:
        self._scorer, self._texts = scorer, texts
        self._spans = np.concatenate([own.spans for own in units])
        self._sizes = np.concatenate([own.sizes for own in units])
        opens = np.concatenate([_passage_openings(own) for own in units])
        self._passage = np.cumsum(opens) - 1
        self._firsts = np.flatnonzero(opens)
        self._edges = np.append(self._firsts, len(opens))
        self._owner = np.repeat(np.arange(len(texts)), [len(own.spans) for own in units])[opens]
        self._windows = {
            name: self._window_ranges(reach) for name, reach in _CONTEXTS.items() if scorer.context
        }

        words = Counts.of_words(texts, [own.spans for own in units])
        self._match = TokenMatchIndex(scorer.table, words) if scorer.table else None
        self._bm25: dict[str, BM25Index] = {}
        if scorer.bm25:
            by_unit = count_terms(words)
            by_passage = by_unit.joined(np.stack([self._firsts, self._edges[1:]], axis=1))
            self._bm25 = {"unit": BM25Index(by_unit), "passage": BM25Index(by_passage)}
            for name, ranges in self._windows.items():
                self._bm25[name] = BM25Index(by_passage.joined(ranges))

    def score(self, question: str, rerank_tokens: int, weights: Weights = WEIGHTS) -> Floats:
        """Each unit's expected share of the evidence."""
        signals = self.cheap_signals(question)
        shares: Floats = softmax(weighted(signals, weights["first"]))
        if self._scorer.reranker is None:
            return shares
        read, confidence = self.reranker_signals(question, shares, rerank_tokens)
        signals |= read
        # Where no passage answers by itself the question is broad, and context counts for more.
        specific, broad = (weighted(signals, weights[kind]) for kind in ("specific", "broad"))
        shares = softmax(confidence * specific + (1 - confidence) * broad)
        return shares

    def cheap_signals(self, question: str) -> Signals:
        signals = {"size": np.log(np.maximum(self._sizes, 1))}
        length = np.sqrt(max(len(terms(question)), 1))
        for scale, index in self._bm25.items():
            scores = index.score([question])[0].astype(np.float64)
            scores = scores if scale == "unit" else scores[self._passage]
            signals[f"bm25_{scale}"] = scores / length
        if self._match:
            by_unit, by_passage = self._match.score(question, self._firsts)
            signals["match_unit"] = by_unit.astype(np.float64)
            signals["match_passage"] = by_passage[self._passage].astype(np.float64)
            for name, means in self._window_means(by_passage.astype(np.float64)).items():
                signals[f"match_{name}"] = means
        return signals

    def reranker_signals(self, question: str, shares: Floats, tokens: int) -> tuple[Signals, float]:
        """Have the likeliest passages read; also say how well the best of them answers, 0 to 1."""
        assert self._scorer.reranker is not None
        order = np.argsort(-np.add.reduceat(shares, self._firsts), kind="stable")
        cost = (np.add.reduceat(self._sizes, self._firsts)[order] + len(question)) / _SIZE_PER_TOKEN
        chosen = order[: max(int(np.searchsorted(np.cumsum(cost + 4), tokens)), _FEWEST_CANDIDATES)]
        # An answer amid unrelated text is easier to see alone, so the likeliest units are read too.
        alone = np.argsort(-shares, kind="stable")[:_UNITS_READ_ALONE]
        ranges = [*zip(self._edges[chosen], self._edges[chosen + 1], strict=True)]
        ranges += zip(alone, alone + 1, strict=True)
        logits = self._scorer.reranker.score(question, [self._text_of(*own) for own in ranges])

        read, lift, peak = _lifts(logits[: len(chosen)], chosen, len(order))
        signals = {"read": read, "rerank": lift, "rerank_peak": peak}
        signals = {name: values[self._passage] for name, values in signals.items()}
        for name, means in self._window_means(peak).items():
            signals[f"rerank_{name}"] = np.sqrt(np.maximum(means, 0))
        read, lift, peak = _lifts(logits[len(chosen) :], alone, len(shares), logits.max())
        signals |= {"read_unit": read, "rerank_unit": lift, "rerank_unit_peak": peak}
        return signals, float(expit(logits.max() / 2))

    def _text_of(self, first: int, last: int) -> str:
        text = self._texts[self._owner[self._passage[first]]]
        return text[self._spans[first, 0] : self._spans[last - 1, 1]].strip()

    def _window_ranges(self, reach: int) -> Integers:
        passages = np.arange(len(self._owner))
        first = np.maximum(passages - reach, np.searchsorted(self._owner, self._owner))
        last = np.minimum(passages + reach + 1, np.searchsorted(self._owner, self._owner, "right"))
        return np.stack([first, last], axis=1)

    def _window_means(self, by_passage: Floats) -> Signals:
        running = np.concatenate([[0], np.cumsum(by_passage)])
        return {
            name: (np.diff(running[ranges]) / np.diff(ranges)).ravel()[self._passage]
            for name, ranges in self._windows.items()
        }


def weighted(signals: Signals, weights: Mapping[str, float]) -> Floats:
    total: Floats = np.sum([weights[name] * values for name, values in signals.items()], axis=0)
    return total


def _lifts(logits: Scores, read: Integers, count: int, best: float | None = None) -> Floats:
    """Whether each item was read, and its logit against the best: on a line, and sharply peaked."""
    values = np.zeros((3, count))
    below = np.maximum(logits - (logits.max() if best is None else best), -_LOGIT_RANGE)
    values[:, read] = np.ones_like(below), 1 + below / _LOGIT_RANGE, np.exp(below / 2)
    return values


def _passage_openings(units: Units) -> NDArray[np.bool_]:
    opens = np.zeros(len(units.sizes), dtype=bool)
    size = _PASSAGE_SIZE
    for i, (own, paragraph) in enumerate(
        zip(units.sizes.tolist(), units.opens_paragraph.tolist(), strict=True)
    ):
        if size >= (_PARAGRAPH_SIZE if paragraph else _PASSAGE_SIZE):
            opens[i], size = True, 0
        size += own
    return opens
