"""Copy finished runs into results/, or bring those that are there up to date.

    python experiments/publish.py results/runs/modernbert_chunk_size
    python experiments/publish.py results/*/

Statistics and reports are worked out again from the per-query scores. Times are left out: long
runs share the machine, and docs/speed.md has the benchmarks.
"""

import shutil
import sys
from dataclasses import replace
from pathlib import Path

from deeppick.harness.claims import analysed
from deeppick.harness.report.publish import write_report
from deeppick.harness.results import MANIFEST, load_run

RESULTS = Path("results")


def publish(folder):
    run, target = load_run(folder), RESULTS / folder.resolve().name
    if (run.manifest["commit"] or "-dirty").endswith("-dirty"):
        sys.exit(f"{folder} was not run from a clean commit.")
    if run.manifest["config"]["keep_text"]:
        sys.exit(f"{folder} holds the data's text; run it with keep_text=false.")
    if folder.resolve() != target.resolve():
        shutil.rmtree(target, ignore_errors=True)
        shutil.copytree(folder, target)
    shutil.rmtree(target / "figures")
    run.manifest.pop("seconds", None)
    untimed = run.scores.drop(columns="seconds", errors="ignore")
    run = analysed(replace(run, scores=untimed, folder=target))
    run.save()
    write_report(run, show=False)
    print(target)


if __name__ == "__main__":
    for name in sys.argv[1:]:
        if Path(name, MANIFEST).exists():
            publish(Path(name))
        else:
            print(f"Skipped {name}: it holds no finished run.")
