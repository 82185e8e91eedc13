"""Score the hybrid rule's weights on the tuning quarter of each set's queries.

DEEPPICK_DATA=DIR python experiments/tune_hybrid.py
"""

from itertools import product

import numpy as np
import pandas as pd
from measuring import DATA

from deeppick import Retriever, VectorStore
from deeppick.harness.data.catalog import retrieval_sets
from deeppick.harness.data.dataset import in_tuning_quarter
from deeppick.harness.metrics import NDCG, ranking_scores
from deeppick.scoring.hybrid import HybridScorer, HybridWeights
from deeppick.storage import cache_root

SETS = ["nfcorpus", "qmsum", "narrativeqa", "2wikimqa", "sample"]
GRID = [HybridWeights(*values) for values in product((0.3, 0.6), (1, 2, 3), (0, 2, 3, 4))]


def main():
    retriever = Retriever(method="hybrid", model="minilm", store=VectorStore(cache_root()))
    table = {}
    for data in retrieval_sets(SETS, DATA)[0]:
        queries = {name: text for name, text in data.queries.items() if in_tuning_quarter(text)}
        texts, spans = zip(*map(retriever.chunk, data.documents.values()), strict=True)
        index = HybridScorer(retriever.dense).index(texts, spans)
        firsts = np.cumsum([0, *map(len, spans)])[:-1]
        for weights in GRID:
            best = np.maximum.reduceat(index.score(list(queries.values()), weights), firsts, axis=1)
            run = {
                q: dict(zip(data.documents, row.tolist(), strict=True))
                for q, row in zip(queries, best, strict=True)
            }
            scores = ranking_scores({query: data.qrels[query] for query in queries}, run)
            table.setdefault(data.name, {})[weights] = 100 * scores[NDCG].mean()
    print(pd.DataFrame(table).rename_axis(HybridWeights._fields).round(2).to_string())


if __name__ == "__main__":
    main()
