"""Where caches live, how their entries are named, and how they are written."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs


def cache_root() -> Path:
    """`$DEEPPICK_CACHE`, or the platform's cache folder."""
    return Path(os.environ.get("DEEPPICK_CACHE") or platformdirs.user_cache_dir("deeppick"))


def digest(*parts: str | bytes) -> str:
    """A hash of the parts, in which the borders between them count."""
    hasher = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else part.encode("utf-8", "surrogatepass")
        hasher.update(len(data).to_bytes(8, "little"))
        hasher.update(data)
    return hasher.hexdigest()[:40]


@contextmanager
def atomic_path(target: Path) -> Iterator[Path]:
    """Yield a path to write; it becomes `target` whole or not at all."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        yield draft
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
