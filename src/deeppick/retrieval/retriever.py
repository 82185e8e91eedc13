"""Cut documents into spans, and index them with a scorer."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

from deeppick.errors import InputError, UnsupportedError
from deeppick.models.loading import load_encoder
from deeppick.models.protocols import Encoder, Vectors
from deeppick.retrieval.config import RetrieverConfig
from deeppick.retrieval.index import Index
from deeppick.scoring.bm25 import BM25Scorer
from deeppick.scoring.dense import DenseScorer, Request
from deeppick.scoring.hybrid import HybridScorer
from deeppick.scoring.protocols import Scorer
from deeppick.scoring.store import VectorStore
from deeppick.settings import ConfigSource, read_config
from deeppick.text import boundaries
from deeppick.text.spans import Spans, whole

MAX_DOCUMENT_CHARACTERS = 50_000_000


class Retriever:
    """Keywords are the fields of `RetrieverConfig`.

    What the model cannot honestly do raises `UnsupportedError` here, before any work.
    """

    def __init__(self, *, store: VectorStore | None = None, **settings: Any) -> None:
        self.config = config = RetrieverConfig.parse(settings)
        self._store = store
        self.dense: DenseScorer | None = None
        self._scorer: Scorer = BM25Scorer()
        if config.method != "bm25":
            # An unchunked mean is a late chunk that spans everything, so the two share a pass.
            late = config.method == "late" or (
                config.method != "naive" and self.encoder.shares_passes
            )
            self.dense = DenseScorer(self.encoder, late, config.window_overlap, store)
            self._scorer = HybridScorer(self.dense) if config.method == "hybrid" else self.dense
        self.max_tokens = (
            self.encoder.max_tokens if config.max_tokens == "model" else config.max_tokens
        )
        self._boundary = self._choose_boundary()
        self._check_context()

    @classmethod
    def from_config(cls, source: ConfigSource, *, store: VectorStore | None = None) -> Self:
        return cls(store=store, **read_config(source))

    @cached_property
    def encoder(self) -> Encoder:
        return load_encoder(self.config.model)

    def index(self, documents: Mapping[str, str]) -> Index:
        if not isinstance(documents, Mapping) or not documents:
            raise InputError("documents must map at least one id to its text.")
        for name, text in documents.items():
            if not isinstance(text, str):
                raise InputError(f"The document {name!r} must be text, not {type(text).__name__}.")
            if len(text) > MAX_DOCUMENT_CHARACTERS:
                raise InputError(
                    f"The document {name!r} exceeds {MAX_DOCUMENT_CHARACTERS:,} characters."
                )
        texts, spans = zip(*map(self.chunk, documents.values()), strict=True)
        return Index(list(documents), spans, self._scorer.index(texts, spans))

    def read(self, text: str) -> str:
        """The part of a document that this retriever sees."""
        return (
            text if self.max_tokens is None else self.encoder.tokenizer.cut(text, self.max_tokens)
        )

    def chunk(self, text: str) -> tuple[str, Spans]:
        text = self.read(text)
        return text, self._boundary(text)

    def request(self, text: str) -> Request:
        """What the encoder gets of a document."""
        if isinstance(self._scorer, HybridScorer):
            return self._scorer.request(self.read(text))
        return self.chunk(text)

    def _choose_boundary(self) -> boundaries.Boundary:
        size, overlap = self.config.chunk_size or 1, self.config.overlap
        match self.config.boundary:
            case None:
                return whole
            case "tokens":
                return lambda text: boundaries.by_tokens(
                    text, self.encoder.tokenizer, size, overlap
                )
            case "characters":
                return lambda text: boundaries.by_characters(text, size, overlap)
            case "sentences":
                return lambda text: boundaries.by_sentences(text, size, overlap)
            case "headings":
                return boundaries.by_headings
            case "semantic":
                return lambda text: boundaries.by_meaning(text, self._embed_sentences, size)
            case function:
                return boundaries.from_function(function)

    def _embed_sentences(self, text: str, sentences: Spans) -> Vectors:
        return DenseScorer(self.encoder, store=self._store).embed([(text, sentences)])[0].vectors

    def _check_context(self) -> None:
        config = self.config
        self.read("")
        if self.dense is None or config.method == "hybrid":
            return
        name, context = self.encoder.name, self.encoder.max_tokens
        if config.method == "naive":
            needed = (config.chunk_size or 0) + self.encoder.tokenizer.overhead
            if config.boundary == "tokens" and needed > context:
                raise UnsupportedError(
                    f"a chunk of {config.chunk_size:,} tokens needs {needed:,} with its prompt and "
                    f"special tokens, and {name} reads {context:,}"
                )
        elif not config.windows and (self.max_tokens is None or self.max_tokens > context):
            length = f"{self.max_tokens:,} tokens" if self.max_tokens else "a whole document"
            raise UnsupportedError(
                f"one pass over {length} is beyond {name}, which reads {context:,}"
            )
        elif config.overlap and config.model.is_remote:
            raise UnsupportedError(
                "Jina's API joins late chunks end to end, so they cannot overlap"
            )


def fill_store(retrievers: Iterable[Retriever], texts: Sequence[str]) -> None:
    """Encode for many retrievers: one pass feeds every late size and the unchunked vector."""
    late: defaultdict[DenseScorer, list[Request]] = defaultdict(list)
    for retriever in retrievers:
        if scorer := retriever.dense:
            requests = [retriever.request(text) for text in texts]
            if scorer.late:
                late[scorer] += requests
            else:
                scorer.embed(requests)  # on its own, so that its time is its own
    for scorer, own in late.items():
        scorer.embed(own)
