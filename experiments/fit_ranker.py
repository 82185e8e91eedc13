"""Fit the URL ranker's weights: once on all questions, and once without each fold of groups.

The package ships the first; `experiment=url_ranking` scores each question with the fold that
did not see its group.

DEEPPICK_DATA=DIR python experiments/fit_ranker.py
"""

import json
from pathlib import Path

import numpy as np
from fitting import fit_softmax
from measuring import DATA

from deeppick import UrlRanker
from deeppick.harness.data.sessions import FOLDS, session_sets
from deeppick.ranking import ranker

# The labelled pools hold search hits only, and an agent's pool holds page links too. So the
# article's counting signals may end up small, but never count against a URL.
LIMITS = {"frequency": (0.15, None), "host": (0.1, None), "path": (0.1, None)}
LIMITS |= {"token_match": (0.05, None)}
# The one dated set favours recency by how it was pooled; unchecked, dates would outweigh topics.
LIMITS |= {"freshness": (0, 2.5)}
# realtimeqa has three hosts, so it says nothing about hosts or their paths.
IGNORED = {"realtimeqa": ("host", "path")}


def examples():
    default = UrlRanker(without=("gated", "boosted"))
    for found in session_sets(["auto"], DATA):
        for session in found.sessions:
            entries = session.pool().unvisited()
            gains = np.array([max(session.grades.get(e.address.key, 0), 0) for e in entries]) ** 2
            if gains.any():
                signals = default.signals(session.question, entries, session.now)
                signals |= {name: np.zeros(len(entries)) for name in IGNORED.get(found.name, ())}
                yield session.fold, signals, gains / gains.sum(), 0.2 / len(found.sessions)


def main():
    labelled = list(examples())

    def fit(without_fold):
        kept = [example[1:] for example in labelled if example[0] != without_fold]
        return fit_softmax(*zip(*kept, strict=True), limits=LIMITS)

    fitted = {"weights": fit(None), "folds": [fit(fold) for fold in range(FOLDS)]}
    Path(ranker.__file__).with_name("weights.json").write_text(json.dumps(fitted, indent=1) + "\n")
    print(fitted["weights"])


if __name__ == "__main__":
    main()
