"""What the scorers need from a model."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from deeppick.errors import ModelError
from deeppick.models.config import Role
from deeppick.text.spans import Spans
from deeppick.text.tokens import Tokenizer

Vectors = NDArray[np.float32]
Scores = NDArray[np.float32]


class Encoder(Protocol):
    """Turns text of any length into unit vectors."""

    name: str
    revision: str
    precision: str
    max_tokens: int
    dimension: int
    tokenizer: Tokenizer
    """For documents; it counts the document prompt."""
    late_obstacle: str | None
    """Why late chunking is impossible, if it is."""
    shares_passes: bool
    """Whether one late pass serves any spans at all, overlapping ones included."""

    def load(self) -> object:
        """Get ready to encode, if not ready yet."""

    def fingerprint(self, role: Role) -> str:
        """Changes whenever the vectors would."""

    def encode(self, texts: Sequence[str], role: Role) -> Vectors:
        """One vector for each text, read alone."""

    def encode_late(
        self, texts: Sequence[str], spans: Sequence[Spans], window_overlap: float
    ) -> list[Vectors]:
        """For each text, one vector for each of its spans, read in context."""


class Reranker(Protocol):
    name: str
    revision: str
    precision: str

    def load(self) -> object:
        """Get ready to score, if not ready yet."""

    def score(self, question: str, texts: Sequence[str]) -> Scores:
        """A relevance logit for each text, whatever the other texts are."""

    def forget(self) -> None:
        """Drop remembered scores."""


def unit_vectors(vectors: NDArray[np.floating], model: str) -> Vectors:
    """Normalise, refusing what would silently rank as nothing."""
    norms = np.linalg.norm(vectors, axis=1, keepdims=True)
    if not (np.isfinite(norms) & (norms > 0)).all():
        raise ModelError(
            f"{model} returned a zero or non-finite vector. "
            "If it ran in half precision, use precision=float32."
        )
    return (vectors / norms).astype(np.float32, copy=False)
