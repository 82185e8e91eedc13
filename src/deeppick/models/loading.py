"""One loaded model for each configuration, shared by everything in the process."""

import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

from cachetools import LRUCache, cached

from deeppick.models.config import ModelConfig
from deeppick.models.files import stamp
from deeppick.models.own import OwnEncoder, OwnReranker
from deeppick.models.protocols import CrossEncoder, Embedder, Encoder, Reranker
from deeppick.models.static import TokenTable

_KEPT_MODELS = 4

Loaded = TypeVar("Loaded")
Config = TypeVar("Config", bound=ModelConfig)


def _shared(load: Callable[[ModelConfig], Loaded]) -> Callable[[ModelConfig], Loaded]:
    """A folder whose files have changed is another model."""
    kept: LRUCache[Any, Loaded] = LRUCache(_KEPT_MODELS)
    return cached(kept, lambda config: (config, stamp(config)), condition=threading.Condition())(
        load
    )


def load_encoder(model: ModelConfig | Encoder) -> Embedder:
    return _encoder(model) if isinstance(model, ModelConfig) else OwnEncoder(model)


def load_reranker(model: ModelConfig | Reranker) -> CrossEncoder:
    return _reranker(model) if isinstance(model, ModelConfig) else OwnReranker(model)


@_shared
def _encoder(config: ModelConfig) -> Embedder:
    if config.is_remote:
        from deeppick.models.remote import JinaEncoder

        return JinaEncoder(config)
    from deeppick.models.encoder import LocalEncoder

    return LocalEncoder(config)


@_shared
def _reranker(config: ModelConfig) -> CrossEncoder:
    if config.is_remote:
        from deeppick.models.remote import JinaReranker

        return JinaReranker(config)
    from deeppick.models.reranker import LocalReranker

    return LocalReranker(config)


@_shared
def load_token_table(config: ModelConfig) -> TokenTable:
    return TokenTable(config)


def pinned(config: Config, models: Iterable[Any]) -> Config | None:
    """The model as it runs among `models`, named so that it loads the same from any folder, or
    not at all. None if it is not in use."""
    used = [own for own in models if own.config == config]
    if not used or config.is_remote:
        return config if used else None
    folder = Path(config.name).expanduser()
    # A token table is only read, so it says nothing about the precision.
    running = (own.precision for own in used if not isinstance(own, TokenTable))
    return config.model_copy(
        update={
            "name": str(folder.resolve()) if folder.is_dir() else config.name,
            "revision": used[0].revision,
            "precision": next(running, config.precision),
        }
    )
