"""A model's files: found on disk or downloaded once, and identified by revision."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import tokenizers

from deeppick.errors import ModelError
from deeppick.models.config import ALIASES, ModelConfig
from deeppick.storage import atomic_path, cache_root, digest

_DESCRIPTIONS = ["*.json", "*.txt", "*.model", "*.py"]
_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "coreml/*"]
_LOADED_SUFFIXES = {".json", ".txt", ".model", ".py", ".safetensors", ".bin"}


@dataclass(frozen=True)
class ModelFiles:
    config: ModelConfig
    folder: Path
    revision: str
    """The hub commit, or a hash of a folder's files."""

    @property
    def derived(self) -> Path:
        """Where we keep what we compute from these files."""
        return cache_root() / "models" / self.revision

    def json(self, relative: str) -> Any:
        """A JSON file's content; an empty mapping if the model has no such file."""
        path = self.folder / relative
        try:
            return json.loads(path.read_bytes()) if path.is_file() else {}
        except ValueError as error:
            raise ModelError(f"{path} is not valid JSON: {error}") from None

    @cached_property
    def positions(self) -> int:
        """The longest input that the network has positions for."""
        network = self.json("config.json")
        limit = network.get("max_position_embeddings") or network.get("n_positions") or 512
        # The RoBERTa family numbers positions from 2.
        return int(limit - 2 if limit % 128 == 2 else limit)

    @cached_property
    def tokenizer_limit(self) -> int:
        declared = self.json("tokenizer_config.json").get("model_max_length") or self.positions
        return int(min(declared, self.positions))

    def load_tokenizer(self) -> tokenizers.Tokenizer:
        """The tokenizer as transformers builds it, saved so that later starts skip that import."""
        path = self.derived / "tokenizer.json"
        try:
            return tokenizers.Tokenizer.from_file(str(path))
        except Exception:  # the library raises nothing narrower for a missing or damaged file
            from transformers import AutoTokenizer

            backend: tokenizers.Tokenizer = self.load(AutoTokenizer).backend_tokenizer
        backend.no_truncation()
        backend.no_padding()
        with atomic_path(path) as draft:
            backend.save(str(draft), pretty=False)
        return backend

    def load(self, auto_class: Any, **options: Any) -> Any:
        """Load through one of transformers' Auto classes."""
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            return auto_class.from_pretrained(
                self.folder, trust_remote_code=self.config.trust_remote_code, **options
            )
        except Exception as error:
            raise ModelError(f"Cannot load {self.config.name}: {error}") from error


def locate(config: ModelConfig) -> ModelFiles:
    folder = Path(config.name).expanduser()
    if folder.is_dir():
        files = ModelFiles(config, folder, _hash_folder(folder))
    else:
        snapshot = _snapshot(config)
        files = ModelFiles(config, snapshot, snapshot.name)
    if not files.json("config.json"):
        raise ModelError(f"{config.name} is no transformers model: it has no config.json.")
    return files


def _hash_folder(folder: Path) -> str:
    parts = []
    for path in sorted(folder.rglob("*")):
        if path.suffix in _LOADED_SUFFIXES and path.is_file():
            with path.open("rb") as file:
                content = hashlib.file_digest(file, "sha256").hexdigest()
            parts += [path.relative_to(folder).as_posix(), content]
    return digest(*parts)


def _snapshot(config: ModelConfig) -> Path:
    from huggingface_hub import snapshot_download

    # Other tools fill the hub's cache too, often without the pooling files; so we note our own.
    note = cache_root() / "models" / "fetched" / digest(config.name, config.revision or "")
    if note.is_file() and ((known := Path(note.read_text("utf-8"))) / "config.json").is_file():
        return known

    def download(patterns: list[str]) -> Path:
        return Path(
            snapshot_download(
                config.name,
                revision=config.revision,
                allow_patterns=patterns,
                ignore_patterns=_OTHER_RUNTIMES,
            )
        )

    try:
        folder = download([*_DESCRIPTIONS, "*.safetensors"])
        if not any(folder.glob("*.safetensors")):
            download(["*pytorch_model*.bin"])
        elif any(not any(head.glob("*.safetensors")) for head in folder.glob("*_Dense")):
            download(["*/pytorch_model.bin"])
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"Cannot get the model {config.name!r}: {reason}\n"
            f"Give a Hugging Face id, a folder, or one of: {', '.join(ALIASES)}."
        ) from error
    with atomic_path(note) as draft:
        draft.write_text(str(folder), "utf-8")
    return folder
