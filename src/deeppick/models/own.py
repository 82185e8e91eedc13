"""Users' own encoders and rerankers, checked and given what the scorers expect of a model."""

import uuid
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from deeppick.errors import ModelError, UnsupportedError
from deeppick.models.config import ModelConfig, Role
from deeppick.models.protocols import Encoder, Reranker, Scores, Vectors, unit_vectors
from deeppick.text.spans import Spans
from deeppick.text.tokens import Tokenizer


class _Own:
    config: ModelConfig | None = None
    precision = "own"

    def __init__(self, model: Any) -> None:
        self._model, self.name = model, type(model).__name__
        # Nothing tells us that two objects, or one at two times, give the same numbers.
        self.revision = f"own-{uuid.uuid4().hex}"

    def load(self) -> object:
        return self._model

    def _checked(self, output: ArrayLike, axes: int, count: int, what: str) -> Vectors:
        try:
            values = np.asarray(output, dtype=np.float32)
        except (TypeError, ValueError) as error:
            raise ModelError(f"{self.name} must return {what}: {error}") from error
        if values.ndim != axes or len(values) != count:
            raise ModelError(
                f"{self.name} must return {what}; for {count} it gave the shape {values.shape}."
            )
        if not np.isfinite(values).all():
            raise ModelError(f"{self.name} returned a value that is not finite.")
        return values


class OwnEncoder(_Own):
    shares_passes = False
    dimension = 0

    def __init__(self, model: Encoder) -> None:
        super().__init__(model)
        self._late: Callable[..., Any] | None = getattr(model, "encode_late", None)
        self.late_obstacle = None
        if self._late is None:
            self.late_obstacle = f"late chunking needs encode_late, which {self.name} lacks"

    @property
    def tokenizer(self) -> Tokenizer:
        raise UnsupportedError(
            f"deeppick cannot count the tokens of your own {self.name}. Use the boundary "
            "characters or sentences, and leave max_tokens unset."
        )

    @property
    def max_tokens(self) -> int:
        """The object deals with long texts itself."""
        return 10**9

    def fingerprint(self, role: Role) -> str:
        return self.revision

    def encode(self, texts: Sequence[str], role: Role) -> Vectors:
        if not texts:
            return np.zeros((0, self.dimension), np.float32)
        return self._vectors(self._model.encode(list(texts), role), len(texts))

    def encode_late(
        self, texts: Sequence[str], spans: Sequence[Spans], window_overlap: float
    ) -> list[Vectors]:
        assert self._late is not None
        return [
            self._vectors(self._late(text, list(map(tuple, own.tolist()))), len(own))
            for text, own in zip(texts, spans, strict=True)
        ]

    def _vectors(self, output: ArrayLike, count: int) -> Vectors:
        vectors = self._checked(output, 2, count, "a vector for each text")
        if self.dimension not in (0, vectors.shape[1]):
            raise ModelError(
                f"{self.name} returned vectors of {self.dimension} and then of "
                f"{vectors.shape[1]} values."
            )
        self.dimension = vectors.shape[1]
        # A bag of words has nothing to say of a blank chunk; its cosine is then 0.
        blank = ~vectors.any(axis=1, keepdims=True)
        units: Vectors = unit_vectors(vectors + blank, self.name) * ~blank
        return units


class OwnReranker(_Own):
    def __init__(self, model: Reranker) -> None:
        super().__init__(model)

    def score(self, question: str, texts: Sequence[str]) -> Scores:
        output = self._model.score(question, list(texts)) if texts else []
        return self._checked(output, 1, len(texts), "a score for each text")

    def forget(self) -> None:
        """Its scores are not remembered."""
