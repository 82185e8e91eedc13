"""The two steps that `Retriever` and `Selector` share."""

from collections.abc import Sequence
from typing import Protocol

from deeppick.models.protocols import Scores, Vectors
from deeppick.text.spans import Spans


class SpanIndex(Protocol):
    @property
    def vectors(self) -> Vectors | None:
        """What a vector database would store; None for a lexical index."""

    @property
    def seconds(self) -> float:
        """What building it cost, also where the vectors came from a store."""

    def score(self, questions: Sequence[str]) -> Scores:
        """A row for each question and a column for each span, text after text."""


class Scorer(Protocol):
    def index(self, texts: Sequence[str], spans: Sequence[Spans]) -> SpanIndex: ...
