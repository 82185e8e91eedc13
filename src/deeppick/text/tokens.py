"""Tokens with their offsets into the original text."""

import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import regex
import tokenizers
from cachetools import LRUCache, cachedmethod
from numpy.typing import NDArray

from deeppick.errors import UnsupportedError
from deeppick.text.spans import Integers, code_points, encodable

_PIECE_CHARACTERS = 100_000
_CACHED_TOKENS = 5_000_000
_WORD_GAP = re.compile(r"(?<=\S) (?=\S)")


@dataclass(frozen=True)
class Tokens:
    """A text's own tokens, and the ids that the model expects around them."""

    ids: NDArray[np.int32]
    starts: Integers
    ends: Integers
    prefix: tuple[int, ...] = ()
    """Start tokens and the prompt."""
    suffix: tuple[int, ...] = ()

    @property
    def overhead(self) -> int:
        return len(self.prefix) + len(self.suffix)


class Tokenizer(ABC):
    """Tokenizes without truncating, remembers recent texts, and is safe in threads."""

    def __init__(self) -> None:
        self._recent: LRUCache[object, Tokens] = LRUCache(
            _CACHED_TOKENS, lambda tokens: 50 + len(tokens.ids) + int(tokens.ends[-1:].sum()) // 16
        )
        self._lock = threading.Lock()

    @abstractmethod
    def tokenize_many(self, texts: Sequence[str]) -> list[Tokens]: ...

    @cachedmethod(lambda self: self._recent, lock=lambda self: self._lock)
    def tokenize(self, text: str) -> Tokens:
        return self.tokenize_many([text])[0]

    @property
    def overhead(self) -> int:
        """How many of a pass's tokens go to special tokens and the prompt."""
        return self.tokenize("a").overhead

    def cut(self, text: str, max_tokens: int) -> str:
        """The beginning of the text that fits `max_tokens`, prompt and special tokens included."""
        if max_tokens <= self.overhead:
            raise UnsupportedError(
                f"max_tokens={max_tokens} leaves no room for text: the prompt and special tokens "
                f"take {self.overhead}."
            )
        reach = 6 * max_tokens + 1000
        # The margin keeps a word that the reach halves away from the cut.
        while reach < len(text) and len(self.tokenize(text[:reach]).ids) < max_tokens + 100:
            reach *= 2
        text = text[:reach]
        while text and len((tokens := self.tokenize(text)).ids) + tokens.overhead > max_tokens:
            room = max(max_tokens - tokens.overhead, 1)
            text = text[: min(tokens.ends[room - 1], *tokens.starts[room:][:1], len(text) - 1)]
        return text


class ModelTokenizer(Tokenizer):
    """A model's tokenizer. Prompt and text are tokenized together, as the model was trained."""

    def __init__(self, backend: tokenizers.Tokenizer, prompt: str = "") -> None:
        super().__init__()
        self._backend = backend
        self._prompt = prompt
        probe = backend.encode("a")
        own = [i for i, sequence in enumerate(probe.sequence_ids) if sequence is not None]
        self._opening = tuple(probe.ids[: own[0]])
        self._closing = tuple(probe.ids[own[-1] + 1 :])

    def tokenize_many(self, texts: Sequence[str]) -> list[Tokens]:
        prompted = [encodable(self._prompt + text) for text in texts]
        short = [text for text in prompted if len(text) <= _PIECE_CHARACTERS]
        encodings = iter(self._backend.encode_batch(short, add_special_tokens=False))
        results = []
        for text in prompted:
            if len(text) <= _PIECE_CHARACTERS:
                ids, offsets = _arrays(next(encodings))
            else:
                ids, offsets = map(np.concatenate, zip(*self._encode_pieces(text), strict=True))
            results.append(self._split_off_prompt(text, ids, offsets))
        return results

    def _encode_pieces(self, text: str) -> Iterator[tuple[NDArray[np.int32], Integers]]:
        """The tokenizer needs over 100 bytes a character, so books go through in pieces."""
        start = 0
        while start < len(text):
            end = start + _PIECE_CHARACTERS
            gap = _WORD_GAP.search(text, end, end + _PIECE_CHARACTERS)
            end = gap.start() if gap else end + _PIECE_CHARACTERS
            ids, offsets = _arrays(self._backend.encode(text[start:end], add_special_tokens=False))
            yield ids, offsets + start
            start = end

    def _split_off_prompt(self, text: str, ids: NDArray[np.int32], offsets: Integers) -> Tokens:
        starts, ends = offsets.T
        # BPE and SentencePiece put a word's leading space in its token; start at the word.
        spaced = code_points(text + " ")[starts] == ord(" ")
        starts = np.maximum.accumulate(starts + (spaced & (ends - starts > 1)))
        shift = len(self._prompt)
        first = int(np.count_nonzero(ends <= shift)) if shift else 0
        return Tokens(
            ids=ids[first:],
            starts=np.maximum(starts[first:] - shift, 0),
            ends=ends[first:] - shift,
            prefix=self._opening + tuple(ids[:first].tolist()),
            suffix=self._closing,
        )


class EstimatingTokenizer(Tokenizer):
    """Stands in for a service's tokenizer: up to five letters, three digits, or one other sign."""

    _TOKEN = regex.compile(r"[\p{Latin}\p{Cyrillic}\p{Greek}]{1,5}|\d{1,3}|\S")
    _PREFIX = (0,) * 16  # room for the service's prompt and special tokens

    def tokenize_many(self, texts: Sequence[str]) -> list[Tokens]:
        results = []
        for text in texts:
            found = chain.from_iterable(match.span() for match in self._TOKEN.finditer(text))
            starts, ends = np.fromiter(found, np.int64).reshape(-1, 2).T
            results.append(Tokens(np.zeros(len(starts), np.int32), starts, ends, self._PREFIX))
        return results


def _arrays(encoding: tokenizers.Encoding) -> tuple[NDArray[np.int32], Integers]:
    offsets = np.fromiter(chain.from_iterable(encoding.offsets), np.int64).reshape(-1, 2)
    return np.array(encoding.ids, dtype=np.int32), offsets
