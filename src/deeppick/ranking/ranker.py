"""Order URLs before a visit."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date
from importlib.resources import files
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field
from scipy.special import expit

from deeppick.errors import InputError
from deeppick.models.config import DEFAULT_RERANKER, RerankerConfig
from deeppick.models.loading import load_reranker, load_token_table
from deeppick.models.static import TokenTable
from deeppick.ranking import signals
from deeppick.ranking.dates import current
from deeppick.ranking.pool import Entry, UrlPool
from deeppick.ranking.results import RankedUrl, Ranking
from deeppick.ranking.signals import Floats
from deeppick.ranking.urls import Hosts, urls_in
from deeppick.settings import ConfigSource, Settings, checked_count, checked_question, read_config

Signal = Literal[
    "relevance", "bm25", "title", "consensus", "token_match", "url_words", "search_rank",
    "frequency", "host", "path", "depth", "freshness", "gated", "boosted",
]  # fmt: skip

FITTED: dict[str, Any] = json.loads((files(__package__) / "weights.json").read_bytes())
"""Written by experiments/fit_ranker.py."""

GATED_HOSTS = (
    *(
        "facebook.com",
        "instagram.com",
        "linkedin.com",
        "pinterest.com",
        "threads.net",
        "tiktok.com",
    ),
    *(
        "twitter.com",
        "x.com",
        "quora.com",
        "medium.com",
        "scribd.com",
        "coursehero.com",
        "chegg.com",
    ),
    *("statista.com", "bloomberg.com", "economist.com", "ft.com", "nytimes.com", "wsj.com"),
    "washingtonpost.com",
)

_FIXED_WEIGHTS = {"gated": -2.0, "boosted": 2.0}
# Which URLs the reranker gets to read. Set by hand, so that no labels leak through it.
_SHORTLIST_WEIGHTS = {
    "bm25": 1.0, "token_match": 0.5, "url_words": 0.5, "search_rank": 1.0, "frequency": 0.3,
    "freshness": 0.5, "gated": -0.5, "boosted": 1.0,
}  # fmt: skip
_RERANKED_CHARACTERS = 400


class RankerConfig(Settings):
    method: Literal["default", "blog", "reranker", "bm25", "search_order"] = "default"
    reranker: RerankerConfig = DEFAULT_RERANKER
    rerank_top: int = Field(60, gt=0)
    """How many URLs the default has the reranker read."""
    weights: dict[Signal, float] = {}
    """Replaces the fitted weight of each signal named."""
    without: tuple[Signal, ...] = ()
    gated_hosts: tuple[str, ...] = GATED_HOSTS
    boosted_hosts: tuple[str, ...] = ()
    allowed_hosts: tuple[str, ...] | None = None


class UrlRanker:
    """Keywords are the fields of `RankerConfig`. One instance can serve many threads."""

    def __init__(self, **settings: Any) -> None:
        self.config = config = RankerConfig.parse(settings)
        self._gated, self._boosted = Hosts(config.gated_hosts), Hosts(config.boosted_hosts)
        self._allowed = None if config.allowed_hosts is None else Hosts(config.allowed_hosts)

    @classmethod
    def blog(cls, **settings: Any) -> Self:
        """The article's formula. Dates and gated hosts have no published weight, and do not act."""
        return cls(**{"method": "blog", **settings})

    @classmethod
    def from_config(cls, source: ConfigSource) -> Self:
        return cls(**read_config(source))

    def load(self) -> Self:
        """Download, convert and load the model now; afterwards it works offline."""
        if self.config.method in ("default", "blog", "reranker"):
            load_reranker(self.config.reranker).load()
        if self.config.method == "default":
            self._token_table()
        return self

    def rank(
        self,
        question: str,
        pool: UrlPool,
        per_host: int | None = 2,
        limit: int | None = 20,
        now: date | str | None = None,
    ) -> Ranking:
        """URLs named in the question, then each host's best `per_host`, then the others."""
        question = checked_question(question)
        if not isinstance(pool, UrlPool):
            raise InputError(f"pool must be a UrlPool, not {type(pool).__name__}.")
        per_host = None if per_host is None else checked_count("per_host", per_host)
        limit = None if limit is None else checked_count("limit", limit)
        named = urls_in(question)
        entries = [
            entry
            for entry in pool.unvisited(also=named)
            if self._allowed is None or entry.address.host in self._allowed
        ]
        if not entries:
            return Ranking(())

        reasons = self._reasons(question, entries, now)
        scores = np.sum(list(reasons.values()), axis=0)
        # The default's scores are log-odds with no natural zero; the best URL weighs 1.
        weights = np.exp((scores - scores.max()) / 2) if self.config.method == "default" else scores
        keys = {address.key for address in named}
        is_named = [entry.address.key in keys for entry in entries]
        weights = np.where(is_named, weights.max(), weights)

        taken: Counter[str] = Counter()
        leading: list[int] = []
        following: list[int] = []
        for i in sorted(range(len(entries)), key=lambda i: (not is_named[i], -scores[i])):
            taken[host := entries[i].address.host] += 1
            within_cap = is_named[i] or per_host is None or taken[host] <= per_host
            (leading if within_cap else following).append(i)
        return Ranking(
            tuple(
                RankedUrl(
                    entries[i].address.url,
                    float(weights[i]),
                    {name: float(values[i]) + 0.0 for name, values in reasons.items()},
                    entries[i].address.host,
                    entries[i].text,
                )
                for i in (leading + following)[:limit]
            )
        )

    def signals(
        self, question: str, entries: Sequence[Entry], now: date | str | None = None
    ) -> dict[str, Floats]:
        """The default's signals, before weighting."""
        moment = current(now)
        texts = [_description(entry) for entry in entries]
        hosts = [entry.address.host for entry in entries]
        words = signals.bm25(question, texts)
        found = {
            "bm25": words,
            "title": signals.title_focus(question, entries),
            "url_words": signals.bm25(question, [entry.address.words for entry in entries]),
            "search_rank": signals.search_ranks(entries),
            "frequency": np.log1p([entry.seen for entry in entries]),
            # The constant keeps a handful of URLs from looking like a trend.
            "host": signals.host_counts(entries) / (len(entries) + 10),
            "path": signals.path_counts(entries) / (len(entries) + 10),
            "depth": np.log1p([len(entry.address.segments) for entry in entries]),
            "freshness": signals.recency(entries, moment, replayed=now is not None)
            * max(signals.timeliness(question, entries, words, moment), 0.02),
            "gated": np.array([h in self._gated and h not in self._boosted for h in hosts], float),
            "boosted": np.array([host in self._boosted for host in hosts], float),
        }
        if table := self._token_table():
            found["token_match"] = signals.token_match(question, texts, table)
        found = {name: values for name, values in found.items() if name not in self.config.without}
        if "relevance" not in self.config.without:
            promise = np.zeros(len(entries))
            for name, values in found.items():
                promise += _SHORTLIST_WEIGHTS.get(name, 0) * values
            shortlist = np.argsort(-promise, kind="stable")[: self.config.rerank_top]
            logits = self._logits(question, [entries[i] for i in shortlist])
            found["relevance"] = np.full(len(entries), logits.min())
            found["relevance"][shortlist] = logits
        if "freshness" in found:
            # Being new is worth nothing to a page that is about something else.
            known = found.get("relevance")
            found["freshness"] *= words if known is None else np.exp((known - known.max()) / 5)
        if "consensus" not in self.config.without:
            promise = 2 * words + 0.3 * found.get("relevance", np.zeros(len(entries)))
            found["consensus"] = signals.consensus(texts, promise)
        return found

    def _reasons(
        self, question: str, entries: Sequence[Entry], now: date | str | None
    ) -> Mapping[str, Floats]:
        match self.config.method:
            case "default":
                weights = {**FITTED["weights"], **_FIXED_WEIGHTS, **self.config.weights}
                found = self.signals(question, entries, now)
                return {name: weights[name] * values for name, values in found.items()}
            case "blog":
                return {
                    "relevance": 0.8 * expit(self._logits(question, entries)),
                    "frequency": 0.5 * np.array([entry.seen for entry in entries]) / len(entries),
                    "host": 0.5 * signals.host_counts(entries) / len(entries),
                    "path": 0.4 * signals.path_counts(entries) / len(entries),
                }
            case "reranker":
                return {"relevance": expit(self._logits(question, entries))}
            case "bm25":
                return {"bm25": signals.bm25(question, [_description(e) for e in entries])}
            case "search_order":
                return {"search_rank": signals.search_ranks(entries)}

    def _logits(self, question: str, entries: Sequence[Entry]) -> Floats:
        texts = [_description(entry)[:_RERANKED_CHARACTERS] for entry in entries]
        return load_reranker(self.config.reranker).score(question, texts).astype(np.float64)

    def _token_table(self) -> TokenTable | None:
        """The reranker's own token vectors, so that no second model is needed."""
        if self.config.reranker.is_remote or "token_match" in self.config.without:
            return None
        return load_token_table(self.config.reranker)


def _description(entry: Entry) -> str:
    return entry.text or entry.address.words
