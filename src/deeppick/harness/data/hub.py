"""Retrieval tasks through mteb, at the revisions that it pins."""

from pathlib import Path
from typing import Any

from deeppick.errors import InputError
from deeppick.harness.data.dataset import Dataset
from deeppick.text.spans import document_text

_PROBE_SECONDS = 5


def reachable(repository: str) -> bool:
    """One short request, so that `data=auto` need not wait for mteb to import and retry."""
    from huggingface_hub import HfApi, constants, file_download

    folder = file_download.repo_folder_name(repo_id=repository, repo_type="dataset")
    if (Path(constants.HF_HUB_CACHE) / folder / "snapshots").is_dir():
        return True
    try:
        HfApi().dataset_info(repository, timeout=_PROBE_SECONDS)
    except Exception:  # offline, refused or timed out: each means the same here
        return False
    return True


def find_task(name: str) -> Any:
    """The mteb retrieval task of this name, or None."""
    import mteb
    from mteb.abstasks import AbsTaskRetrieval

    try:
        task = mteb.get_task(name)
    except KeyError:
        return None
    return task if isinstance(task, AbsTaskRetrieval) else None


def read_task(task: Any, name: str) -> Dataset:
    if len(task.hf_subsets) > 1:
        raise InputError(
            f"{task.metadata.name} has several subsets; name one as "
            f"data={task.metadata.name}@{task.hf_subsets[0]}."
        )
    task.load_data()
    task.convert_v1_dataset_format_to_v2(num_proc=None)
    splits = task.metadata.eval_splits
    data = task.dataset[task.hf_subsets[0]]["test" if "test" in splits else splits[0]]
    qrels = {query: dict(grades) for query, grades in data["relevant_docs"].items()}
    queries = {row["id"]: row["text"] for row in data["queries"] if row["id"] in qrels}
    return Dataset(
        name,
        {row["id"]: document_text(row.get("title"), row["text"]) for row in data["corpus"]},
        queries,
        {query: qrels[query] for query in queries},
        revision=task.metadata.dataset["revision"],
    )
