"""Everything that an agent has seen about URLs, one entry for each page."""

import threading
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from datetime import date as calendar_date
from typing import Any, Literal, NamedTuple

from deeppick.errors import InputError
from deeppick.ranking.dates import believable, date_in_url, parse_date
from deeppick.ranking.freshness import CONFIDENCE, Freshness
from deeppick.ranking.urls import Address, parse_typed, parse_url
from deeppick.text.spans import encodable

MAX_URLS = 200_000

_KEPT_TEXTS = 4
_TEXT_CHARACTERS = 1000
_LINK_WEIGHT = 0.1
_SEARCH_DATE_CONFIDENCE = 0.8
_FILTER_CONFIDENCE = 0.6
_FILTER_DAYS = {"hour": 1 / 24, "day": 1, "week": 7, "month": 30, "year": 365}


class DateClaim(NamedTuple):
    value: object
    """Kept as given, because "3 days ago" depends on when it is now."""
    confidence: float
    added: datetime


@dataclass(frozen=True)
class Entry:
    address: Address
    titles: tuple[str, ...] = ()
    snippets: tuple[str, ...] = ()
    anchors: tuple[str, ...] = ()
    hits: int = 0
    links: int = 0
    best_rank: int | None = None
    dates: tuple[DateClaim, ...] = ()

    @property
    def seen(self) -> float:
        return self.hits + _LINK_WEIGHT * self.links

    @property
    def text(self) -> str:
        """Title, snippets and anchors, without what merely repeats."""
        parts: list[str] = []
        for part in (*self.titles[:1], *self.snippets, *self.titles[1:], *self.anchors):
            if not any(part.casefold() in earlier.casefold() for earlier in parts):
                parts.append(part)
        return " - ".join(parts)

    def updated(self, now: datetime, replayed: bool) -> tuple[datetime, float] | None:
        """The most trusted date and its confidence. `replayed` reads ages as of `now`."""
        found = []
        for value, confidence, added in self.dates:
            then = now if replayed else added
            found.append(
                (
                    confidence,
                    then - value if isinstance(value, timedelta) else parse_date(value, then),
                )
            )
        found.append((0.8 * CONFIDENCE["url"], date_in_url(self.address.url)))
        usable = [(trust, moment) for trust, moment in found if moment and believable(moment, now)]
        return max(usable)[::-1] if usable else None


class UrlPool:
    """Safe to fill from several threads while it is being ranked."""

    def __init__(self) -> None:
        self._entries: dict[str, Entry] = {}
        self._visited: set[str] = set()
        self._lock = threading.Lock()
        self.skipped = 0
        """How many added URLs were not http(s), or did not parse."""

    def add(
        self,
        url: str,
        title: str | None = "",
        snippet: str | None = "",
        source: str | None = None,
        rank: int | None = None,
        date: object = None,
        *,
        within: Literal["hour", "day", "week", "month", "year"] | None = None,
    ) -> None:
        """Add a search hit.

        `source` names the search, `rank` counts from 1, and `within` is the search's time filter.
        `date` is a date, a text such as "3 days ago", or the result of `last_updated`.
        """
        claims = []
        if isinstance(date, Freshness):
            claims.append(DateClaim(date.updated, date.confidence, datetime.now(UTC)))
        elif isinstance(date, str | int | float | calendar_date | timedelta):
            claims.append(DateClaim(date, _SEARCH_DATE_CONFIDENCE, datetime.now(UTC)))
        if within:
            if within not in _FILTER_DAYS:
                raise InputError(
                    f"within must be one of {', '.join(_FILTER_DAYS)}, not {within!r}."
                )
            age = timedelta(days=_FILTER_DAYS[within] / 2)
            claims.append(DateClaim(age, _FILTER_CONFIDENCE, datetime.now(UTC)))
        ranks = _ranks(rank)
        with self._lock:
            if entry := self._entry(url, source):
                known = [claim[:2] for claim in entry.dates]
                self._entries[entry.address.key] = replace(
                    entry,
                    titles=_with(entry.titles, title),
                    snippets=_with(entry.snippets, snippet),
                    hits=entry.hits + 1,
                    best_rank=min(ranks + _ranks(entry.best_rank), default=None),
                    dates=(*entry.dates, *(claim for claim in claims if claim[:2] not in known)),
                )

    def add_link(self, url: str, anchor: str | None = "", source: str | None = None) -> None:
        """Add a link from the page at `source`, against which a relative link is resolved."""
        with self._lock:
            if entry := self._entry(url, source):
                self._entries[entry.address.key] = replace(
                    entry, anchors=_with(entry.anchors, anchor), links=entry.links + 1
                )

    def mark_visited(self, url: str) -> None:
        """Leave this page out of rankings, under any spelling, also if it is added later."""
        if address := parse_typed(url):
            with self._lock:
                self._visited.add(address.key)

    def unvisited(self, also: list[Address] | None = None) -> list[Entry]:
        """A snapshot, in an order that does not depend on the order of adding."""
        with self._lock:
            entries = {address.key: Entry(address) for address in also or ()} | self._entries
            return [entries[key] for key in sorted(entries.keys() - self._visited)]

    def __len__(self) -> int:
        return len(self._entries)

    def _entry(self, url: str, source: str | None) -> Entry | None:
        if (address := parse_url(url, source if isinstance(source, str) else None)) is None:
            self.skipped += 1
            return None
        if address.key not in self._entries and len(self._entries) >= MAX_URLS:
            raise InputError(f"A pool holds at most {MAX_URLS:,} pages.")
        return self._entries.get(address.key) or Entry(address)


def _with(texts: tuple[str, ...], new: object) -> tuple[str, ...]:
    """The few longest texts, whichever order they came in."""
    if not isinstance(new, str) or not (
        text := " ".join(encodable(new[:_TEXT_CHARACTERS]).split())
    ):
        return texts
    return tuple(sorted({*texts, text}, key=lambda own: (-len(own), own))[:_KEPT_TEXTS])


def _ranks(rank: Any) -> list[int]:
    """The rank, if there is one; a data frame's blanks are none, and 0 is the top."""
    if str(rank) in ("None", "nan", "<NA>", ""):
        return []
    try:
        if int(rank) >= 0:
            return [max(int(rank), 1)]
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"rank must be a whole number from 1, not {rank!r}.")
