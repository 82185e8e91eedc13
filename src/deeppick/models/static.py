"""A model's table of token vectors, used without running its network."""

import numpy as np

from deeppick.errors import ModelError
from deeppick.models.config import ModelConfig
from deeppick.models.files import locate
from deeppick.models.protocols import Vectors
from deeppick.storage import atomic_path
from deeppick.text.spans import encodable

_TABLE_NAMES = (
    "word_embeddings.weight",
    "tok_embeddings.weight",
    "embed_tokens.weight",
    "embeddings",
)


class TokenTable:
    def __init__(self, config: ModelConfig) -> None:
        self._files = locate(config)
        self.config, self.name = config, f"token vectors of {config.name}"
        self.revision, self.precision = self._files.revision, "float16"
        self._tokenizer = self._files.load_tokenizer()
        self._tokenizer.encode_special_tokens = True
        path = self._files.derived / "token-table.npy"
        try:
            self._table = np.load(path, mmap_mode="r")
        except (OSError, ValueError, EOFError):
            with atomic_path(path) as draft:
                np.save(draft, self._read_table().astype(np.float16))
            self._table = np.load(path, mmap_mode="r")

    def ids(self, texts: list[str]) -> list[list[int]]:
        found: list[list[int]] = []
        for start in range(0, len(texts), 4096):
            batch = [encodable(text) for text in texts[start : start + 4096]]
            found += [
                e.ids for e in self._tokenizer.encode_batch_fast(batch, add_special_tokens=False)
            ]
        return found

    def vectors(self, ids: list[int]) -> Vectors:
        return np.asarray(self._table[ids], dtype=np.float32)

    def _read_table(self) -> Vectors:
        self._files.check_unchanged()
        if (table := self._files.tensor(_TABLE_NAMES)) is not None:
            return table
        raise ModelError(f"Found no {self.name} in its safetensors files.")
