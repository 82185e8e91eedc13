"""Collect what a task measures, and write each cell's configuration and run file."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd
import yaml

from deeppick.errors import InputError
from deeppick.harness.folder import slug
from deeppick.harness.metrics import Ranked
from deeppick.harness.summary import NOT_RUN, OK
from deeppick.settings import Settings
from deeppick.storage import digest

_NOT_IN_TREC_IDS = re.compile(r"[\s%]")


class Recorder:
    def __init__(self, folder: Path, keep_text: bool) -> None:
        self._folder, self.keep_text = folder, keep_text
        self.tables: dict[str, dict[str, Any]] = {}
        self.cells: list[dict[str, Any]] = []
        self.per_query: list[pd.DataFrame] = []
        self.examples: list[dict[str, Any]] = []
        self.models: dict[str, dict[str, str]] = {}
        self.notes: list[str] = []
        self._queries: dict[str, pd.DataFrame] = {}
        self._configs: dict[str, str] = {}

    def table(
        self,
        name: str,
        groups: Mapping[str, str],
        reported: Mapping[str, bool] | None = None,
        **facts: Any,
    ) -> None:
        """Open a table: cells on the same queries, which are compared with each other."""
        queries = pd.DataFrame({"group": pd.Series(groups), "reported": pd.Series(reported or {})})
        self._queries[name] = queries if reported else queries.assign(reported=True)
        identity = digest(facts["revision"], repr(facts["documents"]), self._queries[name].to_csv())
        self.tables[name] = {"dataset": name, "cut": False, "identity": identity, **facts}

    def model(self, model: Any) -> None:
        self.models[model.name] = {"revision": model.revision, "precision": model.precision}

    def cell(
        self,
        table: str,
        row: str,
        config: Settings,
        scores: pd.DataFrame,
        run: Ranked | None = None,
        **columns: Any,
    ) -> None:
        self._add(table, row, OK, config=self._write_config(row, config), **columns)
        queries = self._queries[table].join(scores).rename_axis("query_id").reset_index()
        self.per_query.append(
            queries.assign(table=table, row=row)[["table", "row", *queries.columns]]
        )
        if run is not None and self.keep_text:
            self._write_run(table, row, run)

    def not_run(self, table: str, row: str, reason: str, **columns: Any) -> None:
        self._add(table, row, NOT_RUN, note=reason, **columns)

    def _add(self, table: str, row: str, status: str, **columns: Any) -> None:
        if any(cell["table"] == table and cell["row"] == row for cell in self.cells):
            raise InputError(f"Two rows are both called {row!r}; give each a `name`.")
        facts = self.tables[table]
        about = {"table": table, "dataset": facts["dataset"], "row": row, "status": status}
        size = {"documents": facts["documents"], "chance": facts["chance"]}
        blanks = dict.fromkeys(("model", "method", "chunk_size", "max_tokens", "note", "config"))
        self.cells.append(about | blanks | columns | size | {"marks": "; ".join(facts["marks"])})

    def _write_config(self, row: str, config: Settings) -> str:
        values = config.model_dump(mode="json")
        for key in ("model", "reranker"):
            if values.get(key):
                values[key] = getattr(config, key).model_dump(
                    exclude_defaults=True, exclude={"device"}
                )
        text = yaml.safe_dump(values, sort_keys=False, allow_unicode=True)
        name = f"configs/{slug(row)}.yaml"
        if self._configs.setdefault(name, text) != text:
            name = f"configs/{slug(row)}-{digest(text)[:6]}.yaml"
        (self._folder / "configs").mkdir(exist_ok=True)
        (self._folder / name).write_text(text, "utf-8")
        return name

    def _write_run(self, table: str, row: str, run: Ranked) -> None:
        path = self._folder / "runs" / f"{slug(table)}.{slug(row)}.trec"
        path = path.with_suffix(f".{len(self.cells)}.trec") if path.exists() else path
        path.parent.mkdir(exist_ok=True)
        names = {doc: _trec_id(doc) for doc in set().union(*run.values())}
        with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
            for query, scores in run.items():
                head, tag = f"{_trec_id(query)} Q0", slug(row)
                file.writelines(
                    f"{head} {names[doc]} {rank} {score:.9g} {tag}\n"
                    for rank, (doc, score) in enumerate(scores.items(), 1)
                )


def _trec_id(name: str) -> str:
    return _NOT_IN_TREC_IDS.sub(lambda found: quote(found[0]), name)
