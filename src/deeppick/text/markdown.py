"""The parts of a Markdown text that should not be cut."""

import re

import numpy as np

from deeppick.text.spans import Spans

_FENCE = re.compile(r"^[ \t]*(`{3,}(?=[^`\n]*$)|~{3,})([^\n]*)", re.MULTILINE)
_TABLE_ROW = re.compile(r"^(?:[ \t]*\||[^\n|]* \| )[^\n]*", re.MULTILINE)


def code_blocks(text: str) -> Spans:
    """Each fenced code block, with its fences."""
    blocks = []
    opening = None
    if "```" in text or "~~~" in text:
        for fence in _FENCE.finditer(text):
            if opening is None:
                opening = fence
            elif fence[1].startswith(opening[1]) and not fence[2].strip():
                blocks.append((opening.start(), fence.end()))
                opening = None
    return np.array(blocks, dtype=np.int64).reshape(-1, 2)


def table_rows(text: str) -> Spans:
    """Lines with bars that stand next to another such line; a lone one is prose."""
    found = [row.span() for row in _TABLE_ROW.finditer(text)] if "|" in text else []
    rows = np.array(found, dtype=np.int64).reshape(-1, 2)
    return rows[np.isin(rows[:, 0] - 1, rows[:, 1]) | np.isin(rows[:, 1] + 1, rows[:, 0])]
