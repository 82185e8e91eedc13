"""The `sample` set: Python's own language reference, with model-labelled questions."""

import platform
from importlib.resources import files
from pydoc_data.topics import topics

from deeppick.harness.data.dataset import Dataset
from deeppick.harness.data.folders import qrels_of
from deeppick.harness.data.quotes import Quotable, find_everywhere


def read_sample() -> Dataset:
    documents = _distinct(topics)
    quotable = {name: Quotable(text) for name, text in documents.items()}
    lines = (files(__package__) / "sample_questions.tsv").read_text("utf-8").splitlines()[1:]
    queries, evidence = {}, {}
    for number, line in enumerate(lines, 1):
        question, phrase = line.split("\t")
        # A later Python may reword a phrase; its question then drops out.
        if found := find_everywhere(phrase, quotable):
            queries[f"q{number}"], evidence[f"q{number}"] = question, found
    return Dataset(
        "sample",
        documents,
        queries,
        qrels_of(evidence),
        evidence,
        marks=("model-labelled",),
        credit=f"Python {platform.python_version()} language reference, Python Software Foundation",
    )


def _distinct(texts: dict[str, str]) -> dict[str, str]:
    """Without the topics whose body, below the heading, stands whole inside another."""
    kept: dict[str, str] = {}
    for name in sorted(texts, key=lambda name: (-len(texts[name]), name)):
        body = " ".join(texts[name].partition("\n\n")[2].split()) or texts[name]
        if not any(body in other for other in kept.values()):
            kept[name] = " ".join(texts[name].split())
    return {name: texts[name].strip() for name in sorted(kept)}
