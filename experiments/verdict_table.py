"""Print the table of verdicts in docs/results.md.

python experiments/verdict_table.py results/*_truncation results/modernbert_{chunking,chunk_size}
"""

import sys

import pandas as pd

from deeppick.harness.claims import NOT_TESTED, UNDECIDED, verdicts
from deeppick.harness.report.wording import named
from deeppick.harness.results import load_run
from deeppick.models.config import ENCODERS

ALIASES = {name: alias for alias, name in ENCODERS.items()}

cells = {}
for run in map(load_run, sys.argv[1:]):
    model = run.manifest["config"]["model"]["name"]
    for own in verdicts(run).itertuples():
        text = own.verdict if own.verdict in (UNDECIDED, NOT_TESTED) else f"**{own.verdict}**"
        if own.verdict != NOT_TESTED:
            ends = f"[{100 * own.low:.1f}, {100 * own.high:.1f}]"
            text += f"<br>{100 * own.difference:+.1f} {ends}".replace("-", "−")
        claim = f"{own.claim}. {own.text}<br>*{ALIASES.get(model, model)}*"
        cells.setdefault(claim, {})[named(run, own.dataset)] = text
table = pd.DataFrame.from_dict(cells, orient="index").fillna("").sort_index()
for line in (["Claim", *table], ["---"] * (1 + table.shape[1]), *table.itertuples()):
    print(f"| {' | '.join(line)} |")
