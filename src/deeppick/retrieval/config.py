"""A retriever's settings: one row of a report."""

from collections.abc import Callable
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from deeppick.models.config import ModelConfig
from deeppick.models.windows import DEFAULT_OVERLAP
from deeppick.settings import Settings

_DEFAULT_SIZES = {"tokens": 64, "characters": 300, "sentences": 3, "semantic": 3}
_HYBRID_WINDOWS = {"boundary": "characters", "chunk_size": 4000}


class RetrieverConfig(Settings):
    method: Literal["none", "naive", "late", "bm25", "hybrid"] = "hybrid"
    model: ModelConfig = ModelConfig.parse("minilm")
    boundary: str | Callable[[str], Any] | None = None
    """tokens, characters, sentences, headings, semantic or `module:function`, or None."""
    chunk_size: int | None = Field(None, gt=0)
    overlap: int = Field(0, ge=0)
    max_tokens: int | Literal["model"] | None = None
    """Read only a document's beginning; prompt and special tokens count."""
    windows: bool = True
    """Whether text longer than the model's context may be read in several passes."""
    window_overlap: float = Field(DEFAULT_OVERLAP, ge=0, le=0.75)

    @model_validator(mode="before")
    @classmethod
    def _fill_in_chunking(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        method, boundary, size = (values.get(k) for k in ("method", "boundary", "chunk_size"))
        if boundary is None and size is None and method in (None, "hybrid"):
            return values | _HYBRID_WINDOWS | {"overlap": values.get("overlap", 2000)}
        if boundary is None and (size is not None or method in ("naive", "late")):
            boundary = "tokens"
        if size is None and isinstance(boundary, str):
            size = _DEFAULT_SIZES.get(boundary)
        return values | {"boundary": boundary, "chunk_size": size}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.method == "none" and self.boundary is not None:
            raise ValueError("method=none takes no boundary or chunk_size")
        if self.overlap and self.boundary not in ("tokens", "characters", "sentences"):
            raise ValueError("overlap goes with the boundaries tokens, characters and sentences")
        if self.chunk_size is not None and self.overlap >= self.chunk_size:
            raise ValueError("overlap must be smaller than chunk_size")
        return self
