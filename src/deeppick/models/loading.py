"""One loaded model for each configuration, shared by everything in the process."""

import threading

from cachetools import LRUCache, cached

from deeppick.models.config import ModelConfig
from deeppick.models.protocols import Encoder, Reranker
from deeppick.models.static import TokenTable

_KEPT_MODELS = 4


@cached(LRUCache(_KEPT_MODELS), condition=threading.Condition())
def load_encoder(config: ModelConfig) -> Encoder:
    if config.is_remote:
        from deeppick.models.remote import JinaEncoder

        return JinaEncoder(config)
    from deeppick.models.encoder import LocalEncoder

    return LocalEncoder(config)


@cached(LRUCache(_KEPT_MODELS), condition=threading.Condition())
def load_reranker(config: ModelConfig) -> Reranker:
    if config.is_remote:
        from deeppick.models.remote import JinaReranker

        return JinaReranker(config)
    from deeppick.models.reranker import LocalReranker

    return LocalReranker(config)


@cached(LRUCache(_KEPT_MODELS), condition=threading.Condition())
def load_token_table(config: ModelConfig) -> TokenTable:
    return TokenTable(config)
