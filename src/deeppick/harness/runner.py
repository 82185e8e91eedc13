"""Run one experiment: measure, summarise, store, report."""

import logging
import time
from importlib import import_module

import pandas as pd

from deeppick.errors import InputError
from deeppick.harness.config import RunConfig
from deeppick.harness.folder import check_free, claimed
from deeppick.harness.manifest import provenance
from deeppick.harness.recorder import Recorder
from deeppick.harness.report.publish import write_report
from deeppick.harness.results import FORMAT_VERSION, Run
from deeppick.harness.summary import select, summarise

log = logging.getLogger(__name__)


def run_experiment(config: RunConfig, overrides: list[str]) -> Run:
    started = time.perf_counter()
    out = config.out and config.out.expanduser()
    if out:
        check_free(out)
    task = import_module(f"deeppick.harness.tasks.{config.task}")
    plan = task.Plan(config)
    with claimed(out, config.name) as folder:
        recorder = Recorder(folder, config.keep_text)
        plan.measure(recorder)
        if not recorder.per_query:
            raise InputError(f"No cell could run: {recorder.cells[0]['note']}.")
        per_query = pd.concat(recorder.per_query, ignore_index=True)
        cells = pd.DataFrame(recorder.cells)
        if select(cells, config.baseline).empty:
            recorder.notes.append(
                f"No row that ran matches {config.baseline}: the first is the baseline."
            )
        manifest = {
            "format_version": FORMAT_VERSION,
            "experiment": config.name,
            "metric": task.METRIC,
            "command": overrides,
            "config": config.model_dump(mode="json"),
            "tables": recorder.tables,
            "models": recorder.models,
            "notes": config.notes + recorder.notes + _api_usage(recorder, config),
            "seconds": round(time.perf_counter() - started, 1),
            **provenance(),
        }
        scores = summarise(cells, per_query, task.METRIC, config.baseline)
        run = Run(manifest, scores, per_query, recorder.examples, folder)
        run.save()
        write_report(run)
    return run


def run_shard(config: RunConfig) -> None:
    """Fill the shared cache with one shard's vectors; a plain run then finds them all there."""
    from deeppick.harness.tasks.retrieval import Plan

    Plan(config).encode(config.shard or 0, config.shards)
    log.info("Shard %s of %s is in the cache.", config.shard, config.shards)


def _api_usage(recorder: Recorder, config: RunConfig) -> list[str]:
    if all(model["revision"] != "api" for model in recorder.models.values()):
        return []
    from deeppick.models.remote import shared_client

    servers = {config.model.base_url, config.cross_encoder().base_url}
    tokens = sum(sum(shared_client(server).usage.values()) for server in servers)
    return [
        f"Jina's API billed {tokens:,} tokens. Its token counts for cuts and chunks are estimates."
    ]
