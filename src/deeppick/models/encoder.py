"""A Hugging Face encoder that reads texts of any length, alone or span by span in context."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from tokenizers import normalizers

from deeppick.models import windows
from deeppick.models.card import read_card
from deeppick.models.config import ModelConfig, Role
from deeppick.models.files import locate
from deeppick.models.hardware import int8_weight_bits, placement
from deeppick.models.lazy import Lazy
from deeppick.models.network import Network, load_network
from deeppick.models.origins import origin
from deeppick.models.protocols import Vectors, unit_vectors
from deeppick.storage import digest
from deeppick.text.spans import Spans
from deeppick.text.tokens import ModelTokenizer, Tokenizer, Tokens

_TEXTS_AT_ONCE = 8192


class LocalEncoder:
    """The weights load when the first vector is needed; a cached run never loads them."""

    def __init__(self, config: ModelConfig) -> None:
        self._files = locate(config)
        self._device, self.precision = placement(self._files)
        self.card = read_card(self._files)
        self.config, self.name, self.revision = config, config.name, self._files.revision
        self.max_tokens, self.dimension = self.card.max_tokens, self.card.dimension
        self.shares_passes = self.card.pooling == "mean"
        self.late_obstacle = None
        if self.card.pooling != "mean":
            self.late_obstacle = (
                f"late chunking needs a mean-pooled model, and {self.name} pools by "
                f"{self.card.pooling.upper()}"
            )
        backend = self._files.load_tokenizer()
        if self.card.lower_case:
            own = [backend.normalizer] if backend.normalizer else []
            backend.normalizer = normalizers.Sequence([normalizers.Lowercase(), *own])
        self._tokenizers = {
            role: ModelTokenizer(backend, prompt) for role, prompt in self.card.prompts.items()
        }
        self.tokenizer: Tokenizer = self._tokenizers["document"]
        self._loaded = Lazy(self._load)

    @cached_property
    def origin(self) -> str:
        return origin(self._files)

    def load(self) -> tuple[Network, Callable[[Vectors], Vectors]]:
        return self._loaded()

    def _load(self) -> tuple[Network, Callable[[Vectors], Vectors]]:
        from deeppick.models.pooling import load_heads

        adapters = list(self.card.adapters.values())
        network = load_network(self._files, self._device, self.precision, adapters)
        return network, load_heads(self._files, self.card)

    def fingerprint(self, role: Role) -> str:
        card = replace(self.card, prompts={role: self.card.prompts[role]})
        remote_code = self._files.config.trust_remote_code
        rounding = f", mixed, {int8_weight_bits()}-bit weights" if self.precision == "int8" else ""
        return digest(self.revision, self.precision + rounding, repr(card), str(remote_code))

    def encode(self, texts: Sequence[str], role: Role) -> Vectors:
        """A text longer than the context gets the mean of its windows, weighted by their tokens."""
        rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        if not rows:
            return np.zeros((0, self.dimension), dtype=np.float32)
        distinct = list(rows)
        blocks = [
            self._encode_distinct(distinct[start : start + _TEXTS_AT_ONCE], role)
            for start in range(0, len(distinct), _TEXTS_AT_ONCE)
        ]
        return np.concatenate(blocks)[[rows[text] for text in texts]]

    def _encode_distinct(self, texts: Sequence[str], role: Role) -> Vectors:
        from deeppick.models.pooling import pool

        network, heads = self.load()
        tokenized = self._tokenizers[role].tokenize_many(texts)
        passes = self._split(tokenized, windows.DEFAULT_OVERLAP)
        skip = self._unpooled_rows(role)
        outputs = dict(
            network.run(
                [window.ids for window in passes],
                lambda states, batch: pool(
                    states, [passes[i] for i in batch], self.card.pooling, skip
                ),
                self.card.adapters.get(role),
                leading=skip + 1 if self.card.pooling == "cls" else None,
            )
        )
        weights = np.array([[max(w.keep.stop - max(w.keep.start, skip), 1)] for w in passes])
        firsts = [i for i, window in enumerate(passes) if window.position == 0]
        pooled = np.stack([outputs[i] for i in range(len(passes))]) * weights
        means = np.add.reduceat(pooled, firsts) / np.add.reduceat(weights, firsts)
        return unit_vectors(heads(means.astype(np.float32)), self.name)

    def encode_late(
        self, texts: Sequence[str], spans: Sequence[Spans], window_overlap: float
    ) -> list[Vectors]:
        """Token vectors are added to their spans window by window, and never all held at once."""
        network, heads = self.load()
        tokenized = [self.tokenizer.tokenize(text) for text in texts]
        skip = self._unpooled_rows("document")
        ranges = [
            windows.token_ranges(tokens, own, len(text))
            for text, tokens, own in zip(texts, tokenized, spans, strict=True)
        ]
        for own in ranges:
            own[:, 0] = np.clip(skip, own[:, 0], own[:, 1] - 1)
        passes = self._split(tokenized, window_overlap)
        touched = windows.overlapping(passes, ranges)
        sums: dict[int, Vectors] = {}
        sequences = [window.ids for window in passes]
        for i, states in network.run(sequences, adapter=self.card.adapters.get("document")):
            window = passes[i]
            kept, own = states[window.keep], ranges[window.owner]
            if window.owner not in sums:
                sums[window.owner] = np.zeros((len(own), kept.shape[1]), dtype=np.float32)
            running = np.zeros((len(kept) + 1, kept.shape[1]))
            np.cumsum(kept, axis=0, dtype=np.float64, out=running[1:])
            first, last = (own[touched[i]] - window.position).clip(0, len(kept)).T
            sums[window.owner][touched[i]] += running[last] - running[first]
        return [
            unit_vectors(heads((sums.pop(i) / np.diff(own)).astype(np.float32)), self.name)
            for i, own in enumerate(ranges)
        ]

    def _split(self, tokenized: Sequence[Tokens], overlap: float) -> list[windows.Window]:
        return [
            window
            for owner, tokens in enumerate(tokenized)
            for window in windows.split(owner, tokens, self.max_tokens, overlap)
        ]

    def _unpooled_rows(self, role: Role) -> int:
        """How many leading rows a model that keeps its prompt out of the pooling leaves out."""
        if self.card.pools_prompt or not self.card.prompts[role]:
            return 0
        return len(self._tokenizers[role].tokenize("").prefix)
