"""Claim a folder for a run, so that no run overwrites another."""

import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from deeppick.errors import InputError
from deeppick.harness.results import MANIFEST, PER_QUERY

_RUNS = Path("results/runs")
_UNFINISHED = ".unfinished"
_SUBFOLDERS = ("configs", "runs", "figures")
_FILES = (
    "scores.csv",
    PER_QUERY,
    "examples.json",
    "report.md",
    "report.html",
    "report.tex",
)


def holds_a_run(file_names: Collection[str]) -> bool:
    """Whether a folder with these files belongs to a run, finished or not."""
    return PER_QUERY in file_names or _UNFINISHED in file_names


def check_free(folder: Path) -> None:
    """An interrupted run's folder is free again; a finished run or a user's files are not."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"out={folder} is a file; name a folder.")
    ours = (MANIFEST,) if (folder / _UNFINISHED).exists() else (MANIFEST, *_FILES, *_SUBFOLDERS)
    if taken := [name for name in ours if (folder / name).exists()]:
        raise InputError(f"{folder} already holds {taken[0]}; choose another folder with out=.")


@contextmanager
def claimed(out: Path | None, name: str) -> Iterator[Path]:
    try:
        (out or _RUNS).mkdir(parents=True, exist_ok=True)
        prefix = f"{slug(name)}-{datetime.now().astimezone():%Y%m%d-%H%M%S}-"
        folder = out or _RUNS / Path(tempfile.mkdtemp(prefix=prefix, dir=_RUNS)).name
    except OSError as error:
        raise InputError(f"Cannot create the folder {out or _RUNS}: {error.strerror}") from None
    lock = FileLock(folder / ".lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"Another run is writing to {folder}; choose another with out=.") from None
    try:
        check_free(folder)
        (folder / _UNFINISHED).touch()
        for subfolder in _SUBFOLDERS:
            shutil.rmtree(folder / subfolder, ignore_errors=True)
        yield folder
        (folder / _UNFINISHED).unlink()
    finally:
        lock.release()
        (folder / ".lock").unlink(missing_ok=True)


def slug(name: str) -> str:
    return "-".join("".join(c if c.isalnum() else " " for c in name).split())[:80] or "unnamed"
