"""What the selector returns."""

from dataclasses import dataclass
from typing import NamedTuple

SEPARATOR = "\n\n"


@dataclass(frozen=True)
class Snippet:
    text: str
    """Exactly `page[start:end]`."""
    start: int
    end: int
    score: float
    source: str | None = None
    """The page's key in `select_many`."""


@dataclass(frozen=True)
class Selection:
    snippets: tuple[Snippet, ...]
    """In page order."""

    def __str__(self) -> str:
        return SEPARATOR.join(snippet.text for snippet in self.snippets)


class Pick(NamedTuple):
    """A chosen span, before it is given its text and source."""

    page: int
    start: int
    end: int
    score: float
