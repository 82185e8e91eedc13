"""Vectors on disk, one checksummed file an entry, so that any number of runs can share them."""

import os
import struct
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from deeppick.errors import ModelError
from deeppick.models.protocols import Vectors
from deeppick.storage import atomic_path

_HEADER = struct.Struct("<dQ")
_CHECKSUM_BYTES = 4


class Entry(NamedTuple):
    vectors: Vectors
    seconds: float
    """The time that encoding took."""


class VectorStore:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).expanduser() / "vectors-1"

    def get(self, key: str) -> Entry | None:
        """None for an entry that is missing or damaged."""
        try:
            data = self._path(key).read_bytes()
        except OSError:
            return None
        body = memoryview(data)[_CHECKSUM_BYTES:]
        if len(body) < _HEADER.size or data[:_CHECKSUM_BYTES] != _checksum(key, body):
            return None
        seconds, rows = _HEADER.unpack_from(body)
        return Entry(np.frombuffer(body[_HEADER.size :], "<f4").reshape(rows, -1), seconds)

    def put(self, key: str, entry: Entry) -> None:
        if not np.isfinite(entry.vectors).all():
            raise ModelError("The model returned a non-finite vector; it was not stored.")
        body = _HEADER.pack(entry.seconds, len(entry.vectors))
        body += entry.vectors.astype("<f4", copy=False).tobytes()
        with atomic_path(self._path(key)) as draft:
            draft.write_bytes(_checksum(key, body) + body)

    def _path(self, key: str) -> Path:
        return self.folder / key[:2] / key


def _checksum(key: str, body: bytes | memoryview) -> bytes:
    return zlib.crc32(body, zlib.crc32(key.encode())).to_bytes(_CHECKSUM_BYTES, "little")
