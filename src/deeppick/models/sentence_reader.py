"""A reranker that also rates each sentence of what it reads, in the same pass.

It is mmarco with changes to its top layers and a head on every token, made by
experiments/train_reader.py.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from deeppick.models.files import ModelFiles
from deeppick.models.lazy import Lazy
from deeppick.models.memory import PairMemory
from deeppick.models.network import Network, load_network
from deeppick.models.protocols import Vectors
from deeppick.text.spans import Integers, encodable

FILE = Path(__file__).with_suffix(".safetensors")
WHOLE_SHARE = 0.25
"""How much of the whole text's logit is in each sentence's rating."""

Stretch = Sequence[str]
"""A text in pieces: the context, then each sentence."""

_LAST_WEIGHTS = "classifier.out_proj.weight"
_HEAD = (
    *("classifier.dense.weight", "classifier.dense.bias"),
    *(_LAST_WEIGHTS, "classifier.out_proj.bias", "rate"),
)


class Pair(NamedTuple):
    ids: Integers
    pieces: Integers
    """The sentence of each token, counted from 1; 0 for all other tokens."""


def pair_tokens(tokenizer: Tokenizer, question: str, stretches: Sequence[Stretch]) -> list[Pair]:
    texts = [(encodable(question), encodable("".join(own).rstrip())) for own in stretches]
    pairs = []
    for own, tokens in zip(stretches, tokenizer.encode_batch(texts), strict=True):
        # By its end, because a token may begin with the space that closes the sentence before.
        ends = np.array(tokens.offsets)[:, 1]
        pieces = np.cumsum(list(map(len, own))).searchsorted(ends)
        in_text = np.array([side == 1 for side in tokens.sequence_ids])
        pairs.append(Pair(np.array(tokens.ids), pieces * in_text))
    return pairs


class SentenceReader:
    def __init__(
        self, files: ModelFiles, tokenizer: Tokenizer, device: str, precision: str
    ) -> None:
        self.config, self.name = files.config, f"sentence reader on {files.config.name}"
        self.revision, self.precision = files.revision, precision
        self._files, self._tokenizer, self._device = files, tokenizer, device
        with safe_open(FILE, "np") as trained:
            self._head = {name: trained.get_tensor(name) for name in _HEAD}
        self._memory: PairMemory[tuple[str, ...], np.ndarray] = PairMemory()
        self._loaded = Lazy(self._load)

    @property
    def fits(self) -> bool:
        """The changes mean nothing on other weights than those they were trained on."""
        mark = self._files.tensor((_LAST_WEIGHTS,))
        return mark is not None and np.array_equal(mark, self._head[_LAST_WEIGHTS])

    def load(self) -> Network:
        return self._loaded()

    def forget(self) -> None:
        self._memory.clear()

    def rate(self, question: str, stretches: Sequence[Stretch]) -> list[Vectors]:
        """For each stretch, its logit on the reranker's scale, then each sentence's rating."""
        return self._memory.recall(self.name, question, list(map(tuple, stretches)), self._compute)

    def _load(self) -> Network:
        trained = load_file(FILE)
        changes = {
            name: trained[name] * trained[f"{name}.step"]
            for name in trained
            if f"{name}.step" in trained
        }
        return load_network(self._files, self._device, self.precision, changes=changes)

    def _compute(self, question: str, stretches: list[tuple[str, ...]]) -> list[Vectors]:
        pairs, head = pair_tokens(self._tokenizer, question, stretches), self._head
        rated = {}
        for i, padded in self.load().run([pair.ids for pair in pairs]):
            pieces, count = pairs[i].pieces, len(stretches[i])
            states = padded[: len(pieces)]
            hidden = np.tanh(
                head["classifier.dense.weight"] @ states[0] + head["classifier.dense.bias"]
            )
            (logit,) = head[_LAST_WEIGHTS] @ hidden + head["classifier.out_proj.bias"]
            sums = np.bincount(pieces, states @ head["rate"], count)
            means = sums / np.maximum(np.bincount(pieces, minlength=count), 1)
            rated[i] = np.append(logit, means[1:] + WHOLE_SHARE * logit).astype(np.float32)
        return [rated[i] for i in range(len(pairs))]
