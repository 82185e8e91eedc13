"""Fit the selector's weights, and write them to the package.

The examples are questions on prose (see evidence.py), the structured tuning cases, and sentences
hidden in novels. Each variant that lacks some parts is refitted on the remaining signals; to spare
the models, all variants are fitted on the passages that the default has them read.

DEEPPICK_DATA=DIR python experiments/fit_selector.py
"""

import random
from collections import Counter
from itertools import combinations
from pathlib import Path

import needles
import numpy as np
import structured
from evidence import ENGLISH, PAIRS, Example, prose_examples, unit_index
from fitting import fit_softmax
from remembered import remembering_selector
from scipy.special import softmax

from deeppick.harness.splits import PAGES
from deeppick.models.loading import load_reranker
from deeppick.scoring import cascade
from deeppick.scoring.fitted import Fitted
from deeppick.scoring.stages import shortlist, weighted

SHARES = dict.fromkeys(ENGLISH, 0.085) | dict.fromkeys(PAIRS, 0.028)
SHARES |= {"api": 0.06, "changelog": 0.04, "table": 0.05, "needles": 0.03}
SIGNALS_OF = {
    "bm25": ("bm25", "cover"),
    "token_match": ("match",),
    "context": ("near", "wide"),
    "passage_model": ("dense",),
}


def examples():
    yield from prose_examples("weights", english=130, pairs=24)
    for case in structured.tuning_cases():
        if case.kind != "parts":
            found = list(structured.places(case, case.parts[0]))
            evidence = [[own[1:] for own in found if own[0] == name] for name in case.pages]
            yield Example(case.kind, case.question, tuple(case.pages.values()), evidence)
    chance = random.Random(0)
    for _ in range(2):
        page = needles.hidden(needles.TUNING, 1_000_000, chance)
        for sentence, question in needles.TUNING.items():
            at = page.index(sentence)
            yield Example("needles", question, (page,), [[(at, at + len(sentence))]])


def labelled(scorer):
    """Each question with its index, its evidence's share in each unit, and its weight."""
    found = list(examples())
    counts = Counter(own.kind for own in found)
    for own in found:
        read, spans = unit_index(scorer, own.pages)
        yield own.question, read, own.target(spans), SHARES[own.kind] / counts[own.kind]


def thinned(signals, target, chance):
    """The likely units and a sample of the others, each standing for many, to fit quickly."""
    likely = target > 0
    for name, values in signals.items():
        if name.startswith(("bm25", "match")) or name.endswith("_read"):
            likely[shortlist(values, 150 if name.endswith("_read") else 30)] = True
    odds = np.where(likely, 1, min(200 / len(target), 1))
    kept = chance.random(len(target)) < odds
    return (
        {name: values[kept] for name, values in signals.items()},
        target[kept],
        -np.log(odds[kept]),
    )


def fit(examples, importance, without=()):
    marks = [mark for part in without for mark in SIGNALS_OF[part]]
    signals = [
        {
            name: values
            for name, values in own.items()
            if not any(mark in str(name) for mark in marks)
        }
        | {"sampled": offset}
        for own, _, offset in examples
    ]
    targets = [target for _, target, _ in examples]
    weights = fit_softmax(signals, targets, importance, {"sampled": (1, 1)})
    del weights["sampled"]
    return weights


def subsets(parts):
    return (own for size in range(len(parts) + 1) for own in combinations(parts, size))


def main():
    scorer, chance = remembering_selector().scorer, np.random.default_rng(0)
    readers = {(): scorer.reader, ("sentence_reader",): load_reranker(scorer.reranker)}
    questions, indexes, targets, importance = zip(*labelled(scorer), strict=True)
    examples = list(zip(questions, (own.signals for own in indexes), targets, strict=True))
    weights = {}

    def fit_stage(stage, found):
        for without in subsets(cascade.CHEAP_PARTS):
            weights[cascade.variant(stage, without)] = fit(found, importance, without)

    def encoded(question, index):
        signals = index.cheap(question)
        shares = softmax(weighted(signals, weights["first"]))
        tokens = cascade.ENCODE_TOKENS
        return signals | index.encode(scorer.vectors, question, signals, shares, tokens)[0]

    def read(reader, question, index, target):
        signals = encoded(question, index)
        shares = softmax(weighted(signals, weights["second"]))
        more, logits = index.read(reader, question, signals, shares, scorer.rerank_tokens)
        signals, *labels = thinned(signals | more, target, chance)
        kinds = cascade.gated(signals, logits).items()
        return {(kind, name): v for kind, own in kinds for name, v in own.items()}, *labels

    fit_stage("first", [thinned(index.cheap(q), target, chance) for q, index, target in examples])
    fit_stage("second", [thinned(encoded(q, i), target, chance) for q, i, target in examples])
    for lacking, reader in readers.items():
        found = [read(reader, *example) for example in examples]
        for without in subsets(list(SIGNALS_OF)):
            for (kind, name), weight in fit(found, importance, without).items():
                weights.setdefault(cascade.variant(kind, without + lacking), {})[name] = weight

    data = dict.fromkeys([*ENGLISH, "xquad-*"], PAGES)
    Fitted(
        models={
            role: getattr(scorer, role).name for role in ("model", "passage_model", "reranker")
        },
        data=data | {"pages": "all"},
        weights=weights,
    ).save(Path(cascade.__file__).with_name("cascade_weights.json"))


if __name__ == "__main__":
    main()
