"""Find a quotation despite line wraps, letter case and typographic punctuation."""

import re
import unicodedata
from functools import cache

import numpy as np

_PLAIN = {
    **dict.fromkeys('‘’‚‛′`´“”„‟″«»"', "'"),
    **dict.fromkeys("‐‑‒–—―−", "-"),
    **dict.fromkeys("\u00ad\u200b\ufeff", ""),
}


@cache
def _fold(character: str) -> str:
    if character in _PLAIN:
        return _PLAIN[character]
    return "".join(unicodedata.normalize("NFKD", character).casefold().split())


class Quotable:
    """A text with all white space removed, and the way back to the original's offsets."""

    def __init__(self, text: str) -> None:
        folded = list(map(_fold, text))
        self._text, self._folded = text, "".join(folded)
        self._ends = np.cumsum(np.fromiter(map(len, folded), np.int32), dtype=np.int32)

    def find(self, quote: str) -> list[tuple[int, int]]:
        """Every occurrence. Quotation marks around the whole quote need not be in the text."""
        wanted = "".join(map(_fold, quote))
        for needle in (wanted, wanted.strip("'")):
            if needle and needle in self._folded:
                found = [
                    (m.start(), m.end() - 1) for m in re.finditer(re.escape(needle), self._folded)
                ]
                offsets = np.searchsorted(self._ends, found, side="right").tolist()
                spans = [(start, last + 1) for start, last in offsets]
                if whole_words := [s for s in spans if not any(map(self._is_inside_word, s))]:
                    return whole_words
        return []

    def _is_inside_word(self, offset: int) -> bool:
        """Keeps "10 days" from matching "110 days". Scripts without letter case are exempt."""
        pair = self._text[offset - 1 : offset + 1] if offset else ""
        return len(pair) == 2 and all(c.isdigit() or c.islower() or c.isupper() for c in pair)


def find_everywhere(quote: str, documents: dict[str, Quotable]) -> dict[str, list[tuple[int, int]]]:
    return {doc: spans for doc, text in documents.items() if (spans := text.find(quote))}
