"""Dates in a page's HTML: Schema.org, meta tags, CMS marks and visible text."""

import json
import re
from collections import deque
from collections.abc import Iterator
from datetime import datetime
from typing import Any

import htmldate
import lxml.etree
import lxml.html
from bs4 import UnicodeDammit

from deeppick.ranking.dates import parse_date
from deeppick.ranking.freshness import Evidence

_SCHEMA_KEYS = {"dateModified": "updated", "datePublished": "published"}
_ABOUT_OTHER_PAGES = {
    "comment",
    "review",
    "itemListElement",
    "citation",
    "isBasedOn",
    "image",
    "video",
}
_META_NAMES = {
    "updated": re.compile(
        r"(?:\w+[:.])*(?:modified(?:_time|_date)?|updated(?:_time|_at)?|last[-_]?modified(?:_?date)?"
        r"|lastmod|last[-_]?updated?|date[._]?modified|revised)"
    ),
    "published": re.compile(
        r"(?:\w+[:.])*(?:published(?:_time|_at)?|publish[-_]?date|pub[-_]?date|date[._]?published"
        r"|issued|citation_publication_date|parsely-pub-date)"
    ),
}
# MediaWiki, WordPress, Docusaurus, MkDocs, VitePress, Confluence and Drupal.
_CMS_MARK = re.compile(
    r"footer-info-lastmod|(?<!\S)updated(?!\S)|last-(?:updated|modified)|git-revision-date"
    r"|modified-date|name-changed"
)
_ASIDE_TAGS = ("script", "style", "aside", "nav")
_ASIDE = re.compile(r"(?<!\S)(?:comments(?!\S)|comment-list|related-)")
_OTHER_THINGS = re.compile(r"\b(?:Comment|ImageObject|WebSite)\b")
_DATE = (
    r"(\d{4}\s?[-/.年]\s?\d{1,2}\s?[-/.月]\s?\d{1,2}|\d{1,2}[./-]\d{1,2}[./-]\d{4}"
    r"|\d{1,2}(?:st|nd|rd|th|er|\.)? (?:de )?[^\W\d]{3,12}\.?,? (?:de )?\d{4}"
    r"|(?<!\w)[A-Za-z]{3,9}\.? \d{1,2}(?:st|nd|rd|th)?,? \d{4})"
)
_ANY_DATE = re.compile(_DATE)
_LABELLED_DATE = re.compile(
    r"(?:updated|last (?:update|modified|edited|revised|changed)|aktualisiert|zuletzt (?:geändert|"
    r"bearbeitet)|mise? à jour|actualizado|actualización|atualizado|aggiornato|bijgewerkt|обновлено"
    rf"|更新(?:于|时间|日期|日)?)[\s:：]{{0,3}}"
    rf"(?:(?:on|at|am|le|el|em|il|op) )?(?:\w+day,? )?{_DATE}",
    re.IGNORECASE,
)


def page_dates(html: str | bytes, now: datetime) -> Iterator[Evidence]:
    text = html if isinstance(html, str) else UnicodeDammit(html, is_html=True).unicode_markup or ""
    parser = lxml.html.HTMLParser(encoding="utf-8")
    try:
        tree = lxml.html.document_fromstring(text.encode("utf-8", "replace"), parser)
    except lxml.etree.ParserError:
        return
    marked = [*_schema_dates(tree), *_meta_dates(tree)]
    # Its own limit would turn a future day into the first of that month, so it gets none.
    # htmldate downloads a string that looks like a URL, so it only ever gets a tree.
    guess = htmldate.find_date(
        tree, extensive_search=False, original_date=True, max_date="2100-01-01"
    )
    if guess:
        marked.append(("text", "published", guess))
    for element in _marked(tree, _ASIDE):
        if element.tag not in ("html", "body", "main", "article"):
            element.clear(keep_tail=True)
    for element in list(tree.iter(_ASIDE_TAGS)):
        element.clear(keep_tail=True)
    marked += _cms_dates(tree)
    visible = " ".join(" ".join(tree.itertext()).split())
    marked += [("visible", "updated", found) for found in _LABELLED_DATE.findall(visible)[:3]]
    for source, kind, value in marked:
        if moment := parse_date(value, now):
            yield Evidence(source, kind, moment, value)


def _marked(tree: Any, mark: re.Pattern[str]) -> list[Any]:
    elements = tree.iter(lxml.etree.Element)
    return [own for own in elements if mark.search(f"{own.get('id', '')} {own.get('class', '')}")]


def _schema_dates(tree: Any) -> Iterator[tuple[str, str, str]]:
    nodes: deque[Any] = deque()
    for script in tree.xpath("//script[contains(@type, 'ld+json')]"):
        try:
            nodes.append(json.loads(script.text or "", strict=False))
        except (ValueError, RecursionError):
            continue
    # Breadth first: the page's own dates are nearer the top than those of things it mentions.
    while nodes:
        node = nodes.popleft()
        if isinstance(node, list):
            nodes.extend(node)
        elif isinstance(node, dict) and not _OTHER_THINGS.search(str(node.get("@type"))):
            for key, value in node.items():
                if key in _SCHEMA_KEYS and isinstance(value, str):
                    yield "schema.org", _SCHEMA_KEYS[key], value
                elif key not in _ABOUT_OTHER_PAGES:
                    nodes.append(value)
    for key, kind in _SCHEMA_KEYS.items():
        own = "not(ancestor::aside or ancestor::*[contains(@itemtype, 'Comment')])"
        for element in tree.xpath(f"//*[contains(@itemprop, '{key}')][{own}]")[:1]:
            value = element.get("content") or element.get("datetime") or element.text_content()
            yield "schema.org", kind, str(value)


def _meta_dates(tree: Any) -> Iterator[tuple[str, str, str]]:
    for meta in tree.iter("meta"):
        name = (meta.get("property") or meta.get("name") or meta.get("http-equiv") or "").lower()
        for kind, names in _META_NAMES.items():
            if names.fullmatch(name) and meta.get("content"):
                yield "meta", kind, meta.get("content")


def _cms_dates(tree: Any) -> Iterator[tuple[str, str, str]]:
    for element in _marked(tree, _CMS_MARK)[:3]:
        words = " ".join(element.text_content().split())[:200]
        for value in (element.xpath("descendant-or-self::*/@datetime") or _ANY_DATE.findall(words))[
            :1
        ]:
            yield "cms", "updated", str(value)
