"""Where is the evidence? Cheap signals rate every sentence; two models read the best passages.

Each stage is a softmax over a weighted sum of signals, fitted so that a unit's score is the share
of the evidence that it is expected to hold (experiments/fit_selector.py).
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from deeppick.errors import UnsupportedError
from deeppick.models.config import ModelConfig
from deeppick.models.loading import load_encoder, load_reranker, load_token_table
from deeppick.models.protocols import Reranker
from deeppick.models.reranker import LocalReranker
from deeppick.models.sentence_reader import SentenceReader
from deeppick.models.static import TokenTable
from deeppick.scoring.cascade_signals import SignalIndex
from deeppick.scoring.fitted import Fitted
from deeppick.scoring.parts import Parts
from deeppick.scoring.passages import Passages
from deeppick.scoring.relevance import cosine_cues, page_cues, page_relevance
from deeppick.scoring.scorer import Chunking, Judgement, Scorer, SpanIndex
from deeppick.scoring.stages import Signals, weighted
from deeppick.scoring.store import VectorStore
from deeppick.scoring.vectors import SpanEncoder
from deeppick.text.page import Page
from deeppick.text.spans import Floats, Integers, Spans, held_within, ragged_ranges

FITTED = Fitted.load(__package__, "cascade_weights.json")
RERANK_TOKENS = 4600
ENCODE_TOKENS = 5500
CHEAP_PARTS = ("bm25", "token_match", "context")
PARTS = (*CHEAP_PARTS, "passage_model", "sentence_reader")
"""What can be switched off. Each combination has its own fitted weights."""

_QUESTION_READ_BY_MODELS = 2000
# However its surroundings score, the unit that reads best or alone has the terms gets this much.
_ASSURED_SHARE = 0.1
# Code shares few words with a question, so it gets this much of what the prose before it has.
_EXAMPLE_SHARE = 0.3


def variant(stage: str, without: Sequence[str]) -> str:
    """The name of a stage's weights. The parts that come after it make no difference to them."""
    known = CHEAP_PARTS if stage in ("first", "second") else PARTS
    return " without ".join([stage, *(part for part in known if part in without)])


@dataclass(frozen=True, eq=False)
class CascadeScorer(Scorer):
    model: Any
    """The source of token vectors."""
    reranker: Any
    rerank_tokens: int = RERANK_TOKENS
    passage_model: Any = None
    sentence_reader: bool = True
    bm25: bool = True
    token_match: bool = True
    context: bool = True
    store: VectorStore | None = None

    chunking = Chunking("units")
    additive = True
    fitted = FITTED

    def __post_init__(self) -> None:
        if self.token_match and not _is_local(self.model):
            raise UnsupportedError(
                "token_match reads a local model's token vectors; give such a model, or none"
            )

    @classmethod
    def defaults(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Users of an API, and those who turn the token match off, are spared a download."""
        named = given.get("model") or given.get("reranker")
        remote = (
            isinstance(named, str | Mapping | ModelConfig) and ModelConfig.parse(named).is_remote
        )
        local = given.get("token_match", not remote)
        return {
            "model": FITTED.models["model"],
            "token_match": local,
            "passage_model": FITTED.models["passage_model"] if local else None,
        }

    @cached_property
    def table(self) -> TokenTable | None:
        return load_token_table(self.model) if self.token_match else None

    @cached_property
    def vectors(self) -> SpanEncoder | None:
        if self.passage_model is None:
            return None
        return SpanEncoder(load_encoder(self.passage_model), store=self.store)

    @cached_property
    def reader(self) -> Reranker | SentenceReader | None:
        reranker = None if self.reranker is None else load_reranker(self.reranker)
        if self.sentence_reader and isinstance(reranker, LocalReranker):
            return reranker.sentence_reader() or reranker
        return reranker

    @property
    def reads_sentences(self) -> bool:
        return isinstance(self.reader, SentenceReader)

    def models(self) -> list[Any]:
        models = (self.table, self.vectors and self.vectors.encoder, self.reader)
        return [model for model in models if model is not None]

    @property
    def calibrated(self) -> bool:
        return self.reranker is not None

    def weights(self, stage: str) -> Mapping[str, float]:
        present = {"passage_model": self.vectors, "sentence_reader": self.reads_sentences}
        without = [part for part in PARTS if not present.get(part, getattr(self, part))]
        return FITTED.weights[variant(stage, without)]

    def read(self, texts: Sequence[str], spans: Sequence[Spans]) -> Parts:
        counts = np.array([len(own) for own in spans])
        return {
            "texts": list(map(Page.of, texts)),
            "spans": np.concatenate(spans),
            "counts": counts,
        }

    def build(self, parts: Parts) -> "CascadeIndex":
        return CascadeIndex(
            self, list(map(Page.of, parts["texts"])), parts["spans"], parts["counts"]
        )


def _is_local(model: Any) -> bool:
    return isinstance(model, ModelConfig) and not model.is_remote


class CascadeIndex(SpanIndex):
    """A span's score is the share of the evidence that its units are expected to hold."""

    def __init__(
        self, scorer: CascadeScorer, pages: Sequence[Page], spans: Spans, counts: Integers
    ) -> None:
        self._scorer, passages = scorer, Passages(pages)
        self.signals = SignalIndex(passages, scorer.table, scorer.bm25, scorer.context)
        self._introductions = passages.introductions()
        lengths = np.array([len(page) for page in pages])
        offsets = np.cumsum(lengths) - lengths
        self._units = passages.spans + offsets[passages.owners, None]
        self._asked = spans + np.repeat(offsets, counts)[:, None]

    def score(self, questions: Sequence[str]) -> Floats:
        return np.array([self.judge(question).scores for question in questions])

    def judge(self, question: str, effort: float = 1) -> Judgement:
        shares, cues = self.weigh(question, effort)
        if not np.array_equal(self._asked, self._units):
            shares = held_within(self._asked, self._units, shares)
        scorer = self._scorer
        relevance = page_relevance(cues, scorer.reads_sentences) if scorer.calibrated else None
        return Judgement(shares, relevance)

    def weigh(self, question: str, effort: float = 1) -> tuple[Floats, dict[str, float]]:
        """Each unit's share, and the cues to whether there is an answer at all."""
        scorer, signals = self._scorer, self.signals.cheap(question)
        shares: Floats = softmax(weighted(signals, scorer.weights("first")))
        cues: dict[str, float] = {}
        question = question[:_QUESTION_READ_BY_MODELS]
        if scorer.vectors:
            tokens = int(ENCODE_TOKENS * effort)
            more, cosines = self.signals.encode(scorer.vectors, question, signals, shares, tokens)
            signals |= more
            # Another model's cosines have another range.
            if getattr(scorer.vectors.encoder, "origin", None) == FITTED.models["passage_model"]:
                cues |= cosine_cues(cosines)
            shares = softmax(weighted(signals, scorer.weights("second")))
        assured = signals.get("cover_alone", np.zeros(len(shares))).copy()
        if scorer.reader is not None:
            tokens = int(scorer.rerank_tokens * effort) + 1
            read, logits = self.signals.read(scorer.reader, question, signals, shares, tokens)
            kinds = gated(signals | read, logits).items()
            shares = softmax(sum(weighted(own, scorer.weights(kind)) for kind, own in kinds))
            best = read["rerank_unit_peak"].argmax()
            assured[best] += read["rerank_unit_peak"][best] * _confidence(logits)
            cues |= page_cues(logits, signals)
        shares += _ASSURED_SHARE * assured
        before, first, end = self._introductions.T
        running, lines = np.append(0, np.cumsum(shares)), end - first
        each = _EXAMPLE_SHARE * (running[first] - running[before]) / np.maximum(lines, 1)
        shares[ragged_ranges(first, lines)] += np.repeat(each, lines)
        return shares / shares.sum(), cues


def gated(signals: Signals, logits: Floats) -> dict[str, Signals]:
    """Where no passage answers by itself the question is broad, and other weights take over."""
    gates = {"specific": _confidence(logits), "broad": 1 - _confidence(logits)}
    return {
        kind: {name: gate * own for name, own in signals.items()} for kind, gate in gates.items()
    }


def _confidence(logits: Floats) -> float:
    return float(expit(logits.max() / 2))
