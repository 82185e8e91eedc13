"""The article's way from chunk scores to snippets: windows of equal length."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from deeppick.selection.runs import best_windows
from deeppick.selection.snippets import SEPARATOR, Pick
from deeppick.text.spans import Spans


def equal_windows(
    scores: NDArray[np.floating], chunks: Sequence[Spans], chunk_size: int, budget: int, count: int
) -> list[Pick]:
    gap = len(SEPARATOR)
    count = min(count, (budget + gap) // (1 + gap))
    length = (budget + gap) // count - gap
    spans = np.concatenate(chunks)
    owners = np.repeat(np.arange(len(chunks)), [len(own) for own in chunks])
    return [
        Pick(
            int(owners[first]),
            int(spans[first, 0]),
            int(min(spans[first, 0] + length, spans[last - 1, 1])),
            float(scores[first:last].mean()),
        )
        for first, last in best_windows(scores, owners, -(-length // chunk_size), count)
    ]
