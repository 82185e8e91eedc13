"""What the ranker returns."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import overload
from urllib.parse import quote

_PROMPT_TEXT_CHARACTERS = 300
_UNSAFE_IN_URL = re.compile(r'[\s"<>\\\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]')
_CONTROLS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")
_HARMLESS = str.maketrans({'"': "'", "<": "‹", ">": "›", "\\": "/"})


@dataclass(frozen=True)
class RankedUrl:
    url: str
    """Spelled as it was first added."""
    weight: float
    signals: Mapping[str, float]
    """The reasons: what each signal added to the score."""
    host: str
    text: str


@dataclass(frozen=True)
class Ranking:
    urls: tuple[RankedUrl, ...]

    def __iter__(self) -> Iterator[RankedUrl]:
        return iter(self.urls)

    def __len__(self) -> int:
        return len(self.urls)

    @overload
    def __getitem__(self, index: int) -> RankedUrl: ...
    @overload
    def __getitem__(self, index: slice) -> "Ranking": ...
    def __getitem__(self, index: int | slice) -> "RankedUrl | Ranking":
        return Ranking(self.urls[index]) if isinstance(index, slice) else self.urls[index]

    def to_prompt(self) -> str:
        """The `<url-list>` block. A page's text cannot close its quotes, its line or the block."""
        lines = []
        for item in self.urls:
            url = _UNSAFE_IN_URL.sub(lambda found: quote(found[0]), item.url)
            text = _CONTROLS.sub(" ", item.text[:_PROMPT_TEXT_CHARACTERS]).translate(_HARMLESS)
            lines.append(f'  + weight: {item.weight:.2f} "{url}": "{text.strip()}"')
        return "\n".join(["<url-list>", *lines, "</url-list>"])
