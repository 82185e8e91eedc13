"""The smallest pieces that a snippet is built from: sentences and lines, of bounded size."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import regex
from numpy.typing import NDArray

from deeppick.text.boundaries import sentence_starts
from deeppick.text.markdown import code_blocks, table_rows
from deeppick.text.spans import Integers, Spans, between, code_points, encodable, slices

MAX_SIZE = 400
NEVER = np.iinfo(np.int64).max

_LINE = re.compile(r"(?:\n|\r(?!\n))([ \t]*)(?=\S)")
_PARAGRAPH = re.compile(r"\n[ \t\r]*\n")
_GAPS = (regex.compile(r"(?r)\n"), regex.compile(r"(?r)\s(?=\S)"))
_CLUSTER = regex.compile(r"\X")


@dataclass(frozen=True)
class Units:
    spans: Spans
    sizes: Integers
    """Characters, counting three for a Chinese, Japanese or Korean one: it says that much more."""
    breaks: Integers
    """The length of the shortest sentence, table row or code block that a cut before each unit
    would break; NEVER if it breaks none."""
    opens_paragraph: NDArray[np.bool_]
    is_blank: NDArray[np.bool_]


def find_units(text: str) -> Units:
    points = code_points(text)
    wide = np.flatnonzero((points >= 0x2E80) & (points < 0xD7B0))

    def sizes(spans: Spans) -> Integers:
        return np.diff(spans + 2 * np.searchsorted(wide, spans)).ravel()

    code, rows = code_blocks(text), table_rows(text)
    sentences = between(_clean_cuts(text, code, rows), len(text))
    cuts = [sentences[:, 0]]
    own = sizes(sentences)
    for (start, end), size in zip(sentences[own > MAX_SIZE], own[own > MAX_SIZE], strict=True):
        step = (end - start) * (MAX_SIZE * 3 // 4) // size
        cuts.append(np.fromiter(forced_cuts(text, int(start), int(end), int(step)), np.int64))
    spans = between(np.concatenate(cuts), len(text))

    starts = spans[:, 0]
    in_sentence = _enclosing(starts, sentences)
    # So long a "sentence" is a list or a log in lower case, and its line ends are fair cuts.
    in_sentence[(in_sentence > 2 * MAX_SIZE) & (points[starts - 1] == ord("\n"))] = NEVER
    breaks = np.minimum.reduce([in_sentence, _enclosing(starts, rows), _enclosing(starts, code)])
    blank_lines = np.fromiter((found.end() for found in _PARAGRAPH.finditer(text)), np.int64)
    opens = np.diff(np.searchsorted(blank_lines, starts, side="right"), prepend=-1) > 0
    return Units(
        spans,
        sizes(spans),
        breaks,
        opens,
        np.array([part.isspace() for part in slices(text, spans)]),
    )


def forced_cuts(text: str, start: int, end: int, step: int) -> Iterator[int]:
    """Cuts at most `step` apart: at a line's end, else a word's, else a whole character's."""
    while end - start > step:
        limit = start + step
        for pattern in _GAPS:
            gap = pattern.search(text, start + step // 3, limit + 1)
            if gap and start < gap.end() <= limit:
                start = gap.end()
                break
        else:
            offset = max(start, limit - 32)
            clusters = _CLUSTER.finditer(encodable(text[offset : limit + 1]))
            start = max(
                (offset + found.start() for found in clusters if found.start()), default=limit
            )
        yield start


def _clean_cuts(text: str, code: Spans, rows: Spans) -> Integers:
    """Where sentences and lines begin. Code has lines only."""
    lines = np.array([found.span(1) for found in _LINE.finditer(text)], np.int64).reshape(-1, 2)
    sentences = sentence_starts(text)[1:]
    in_prose = _enclosing(sentences, code) == NEVER
    # A line that goes on in lower case is a wrapped sentence.
    wrapped = np.array([text[first].islower() for first in lines[:, 1].tolist()], dtype=bool)
    wrapped &= ~np.isin(lines[:, 1], sentences) & (_enclosing(lines[:, 1], code) == NEVER)
    structure = np.concatenate([code, rows])
    following = np.searchsorted(lines[:, 0], structure[:, 1])
    wrapped[following[following < len(lines)]] = False
    return np.concatenate(
        [
            sentences[in_prose & ~np.isin(sentences, lines[:, 1])],
            lines[~wrapped, 0],
            structure[:, 0],
        ]
    )


def _enclosing(offsets: Integers, spans: Spans) -> Integers:
    """The length of the span that each offset lies strictly inside, or NEVER."""
    if not len(spans):
        return np.full(len(offsets), NEVER)
    start, end = spans[np.maximum(np.searchsorted(spans[:, 0], offsets) - 1, 0)].T
    return np.where((start < offsets) & (offsets < end), end - start, NEVER)
