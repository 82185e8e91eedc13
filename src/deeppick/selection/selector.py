"""Find the contiguous passages of a long page that answer a question."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from deeppick.errors import InputError
from deeppick.models.config import DEFAULT_RERANKER, ModelConfig, RerankerConfig
from deeppick.models.lazy import Lazy
from deeppick.models.loading import load_encoder, load_reranker, load_token_table
from deeppick.models.protocols import Encoder, Reranker, Scores
from deeppick.models.static import TokenTable
from deeppick.scoring.bm25 import BM25Scorer
from deeppick.scoring.cascade import CascadeIndex, CascadeScorer
from deeppick.scoring.dense import DenseScorer
from deeppick.scoring.protocols import Scorer
from deeppick.scoring.store import VectorStore
from deeppick.selection.equal import equal_windows
from deeppick.selection.packing import pack
from deeppick.selection.snippets import SEPARATOR, Pick, Selection, Snippet
from deeppick.settings import ConfigSource, Settings, checked_count, checked_question, read_config
from deeppick.text.boundaries import by_characters
from deeppick.text.units import Units, find_units

MAX_CHARACTERS = 25_000_000
DEFAULT_BUDGET = 6000

# A budget past this has the reranker read in proportion, up to a few times its usual amount.
_BUDGET_FOR_RERANK_TOKENS = 12_000
_MAX_RERANK_GROWTH = 3


class SelectorConfig(Settings):
    method: Literal["cascade", "late", "naive", "bm25", "beginning"] = "cascade"
    model: ModelConfig = ModelConfig.parse("multilingual_minilm")
    """The encoder for `late` and `naive`; the source of token vectors for `cascade`."""
    chunk_size: int = Field(300, gt=0)
    """Characters in a chunk, wherever windows are of equal length."""
    reranker: RerankerConfig | None = DEFAULT_RERANKER
    rerank_tokens: int = Field(4600, gt=0)
    bm25: bool = True
    token_match: bool = True
    context: bool = True
    variable_length: bool = True

    @model_validator(mode="after")
    def _spare_api_users_a_download(self) -> Self:
        """Token matching needs a local model; with an API reranker it acts only if one is named."""
        remote_reranker = self.reranker is not None and self.reranker.is_remote
        if self.model.is_remote or (remote_reranker and "model" not in self.model_fields_set):
            object.__setattr__(self, "token_match", False)
        return self


class Selector:
    """Keywords are the fields of `SelectorConfig`. One instance can serve many threads."""

    def __init__(self, *, store: VectorStore | None = None, **settings: Any) -> None:
        self.config = SelectorConfig.parse(settings)
        self._store = store

    @classmethod
    def blog(cls, model: Any = "multilingual_minilm", **settings: Any) -> Self:
        """The article's algorithm: late chunking, then the equal windows with the highest mean."""
        return cls(**{"method": "late", "model": model, **settings})

    @classmethod
    def from_config(cls, source: ConfigSource, *, store: VectorStore | None = None) -> Self:
        return cls(store=store, **read_config(source))

    def load(self) -> Self:
        """Download, convert and load the models now; afterwards they work offline."""
        for model in self.models():
            if not isinstance(model, TokenTable):
                model.load()
        return self

    def models(self) -> list[Encoder | Reranker | TokenTable]:
        if self.config.method == "cascade":
            cascade = self.cascade_scorer()
            return [model for model in (cascade.table, cascade.reranker) if model]
        scorer = self.chunk_scorer()
        return [scorer.encoder] if isinstance(scorer, DenseScorer) else []

    def forget(self) -> None:
        """Drop the reranker's memory of recent passages, so that a timing starts cold."""
        if self.config.method == "cascade" and self.config.reranker:
            load_reranker(self.config.reranker).forget()

    def select(
        self, question: str, page: str, budget: int = DEFAULT_BUDGET, max_snippets: int = 3
    ) -> Selection:
        """At most `max_snippets` slices of the page, `budget` characters in all when joined."""
        if not isinstance(page, str):
            raise InputError(f"The page must be text, not {type(page).__name__}.")
        return self.index(page).select(question, budget, max_snippets)

    def select_many(
        self,
        question: str,
        pages: Mapping[str, str],
        budget: int = DEFAULT_BUDGET,
        max_snippets: int | None = None,
    ) -> Selection:
        """One budget for several pages. Each snippet's `source` is its page's key."""
        if not isinstance(pages, Mapping):
            raise InputError("pages must map each page's name or URL to its text.")
        return self.index(pages).select(question, budget, max_snippets)

    def index(self, pages: str | Mapping[str, str]) -> "PageIndex":
        """Prepare one page or several for any number of questions."""
        named: Mapping[Any, str] = pages if isinstance(pages, Mapping) else {None: pages}
        if wrong := [name for name, text in named.items() if not isinstance(text, str)]:
            raise InputError(
                f"The page {wrong[0]} must be text, not {type(named[wrong[0]]).__name__}."
            )
        if (size := sum(map(len, named.values()))) > MAX_CHARACTERS:
            raise InputError(f"The text has {size:,} characters; the limit is {MAX_CHARACTERS:,}.")
        return PageIndex(self, {name: text for name, text in named.items() if text.strip()})

    def cascade_scorer(self) -> CascadeScorer:
        config = self.config
        return CascadeScorer(
            table=load_token_table(config.model) if config.token_match else None,
            reranker=load_reranker(config.reranker) if config.reranker else None,
            bm25=config.bm25,
            context=config.context,
        )

    def chunk_scorer(self) -> Scorer:
        if self.config.method not in ("late", "naive"):
            return BM25Scorer()
        encoder = load_encoder(self.config.model)
        return DenseScorer(encoder, late=self.config.method == "late", store=self._store)


class PageIndex:
    """Pages are read when the first question needs it, and only once."""

    def __init__(self, selector: Selector, pages: Mapping[Any, str]) -> None:
        self._config = config = selector.config
        self._sources, self._pages = list(pages), list(pages.values())
        texts = self._pages

        def index_units() -> tuple[list[Units], CascadeIndex]:
            units = [find_units(text) for text in texts]
            return units, selector.cascade_scorer().index(texts, units)

        self._chunks = chunks = Lazy(lambda: [by_characters(t, config.chunk_size) for t in texts])
        self._chunk_index = Lazy(lambda: selector.chunk_scorer().index(texts, chunks()))
        self.cascade = Lazy(index_units)
        self.seconds = 0.0
        """What indexing the chunks cost, also where their vectors came from a store."""

    def select(
        self, question: str, budget: int = DEFAULT_BUDGET, max_snippets: int | None = None
    ) -> Selection:
        """`max_snippets` is by default two more than the number of pages."""
        question, budget = checked_question(question), checked_count("budget", budget)
        count = len(self._pages) + 2 if max_snippets is None else max_snippets
        picks = self._picks(question, budget, checked_count("max_snippets", count))
        return Selection(
            tuple(
                Snippet(self._pages[page][start:end], start, end, score, self._sources[page])
                for page, start, end, score in picks
            )
        )

    def chunk_scores(self, question: str) -> Scores:
        """The score of each chunk of `chunk_size` characters, for the methods that have them."""
        index = self._chunk_index()
        self.seconds = index.seconds
        scores: Scores = index.score([question])[0]
        return scores

    def _picks(self, question: str, budget: int, count: int) -> Sequence[Pick]:
        config, pages = self._config, self._pages
        total = sum(len(page) + len(SEPARATOR) for page in pages) - len(SEPARATOR)
        if total <= budget and len(pages) <= count:
            return [Pick(i, 0, len(page), 1 / len(pages)) for i, page in enumerate(pages)]
        budget = min(budget, total)
        if config.method == "beginning":
            return [Pick(0, 0, min(budget, len(pages[0])), 0.0)]
        if config.method != "cascade":
            scores = self.chunk_scores(question)
            return equal_windows(scores, self._chunks(), config.chunk_size, budget, count)

        units, index = self.cascade()
        growth = np.clip(budget / _BUDGET_FOR_RERANK_TOKENS, 1, _MAX_RERANK_GROWTH)
        shares = index.score(question, int(config.rerank_tokens * growth))
        if config.variable_length:
            return pack(shares, pages, units, budget, count)
        by_page = np.split(shares, np.cumsum([len(own.spans) for own in units])[:-1])
        by_chunk = [
            np.diff(np.interp(chunks, [0, *own.spans[:, 1]], [0, *np.cumsum(held)])).ravel()
            for chunks, own, held in zip(self._chunks(), units, by_page, strict=True)
        ]
        return equal_windows(
            np.concatenate(by_chunk), self._chunks(), config.chunk_size, budget, count
        )
