"""A cross-encoder that reads a question and a text together."""

from collections.abc import Sequence

import numpy as np

from deeppick.errors import ModelError, UnsupportedError
from deeppick.models.config import ModelConfig
from deeppick.models.files import ModelFiles, locate
from deeppick.models.hardware import placement
from deeppick.models.lazy import Lazy
from deeppick.models.memory import PairMemory
from deeppick.models.network import Network, load_network
from deeppick.models.protocols import Scores
from deeppick.models.sentence_reader import SentenceReader
from deeppick.text.spans import encodable

_CHARACTERS_READ_PER_TOKEN = 10


class RememberingReranker:
    name: str

    def __init__(self) -> None:
        self._memory: PairMemory[str, float] = PairMemory()

    def _compute(self, question: str, texts: list[str]) -> Sequence[float]:
        raise NotImplementedError

    def score(self, question: str, texts: Sequence[str]) -> Scores:
        question, texts = encodable(question), list(map(encodable, texts))
        return np.array(self._memory.recall(self.name, question, texts, self._compute), np.float32)

    def forget(self) -> None:
        self._memory.clear()


class LocalReranker(RememberingReranker):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        files = locate(config)
        _check_reads_pairs(files)
        device, self.precision = placement(files)
        self.config, self.name, self.revision = config, config.name, files.revision
        self._max_tokens = min(config.max_tokens or files.tokenizer_limit, files.positions)
        self._typed = files.json("config.json").get("type_vocab_size", 1) > 1
        self.tokenizer = files.load_tokenizer()
        self.tokenizer.encode_special_tokens = True  # a page's "</s>" is text
        self.tokenizer.enable_truncation(self._max_tokens)
        self._network = Lazy(lambda: load_network(files, device, self.precision, classifier=True))

        def sentence_reader() -> SentenceReader | None:
            reader = SentenceReader(files, self.tokenizer, device, self.precision)
            return reader if reader.fits else None

        self.sentence_reader = Lazy(sentence_reader)

    def load(self) -> Network:
        return self._network()

    def _compute(self, question: str, texts: list[str]) -> Sequence[float]:
        reach = self._max_tokens * _CHARACTERS_READ_PER_TOKEN
        pairs = self.tokenizer.encode_batch_fast([(question[:reach], t[:reach]) for t in texts])
        ids = [np.array(pair.ids, dtype=np.int64) for pair in pairs]
        types = [np.array(pair.type_ids, dtype=np.int64) for pair in pairs] if self._typed else None
        logits = dict(self.load().run(ids, type_ids=types))
        rows = (logits[i] for i in range(len(ids)))
        return [float(row[0] if len(row) == 1 else row[-1] - row[0]) for row in rows]


def _check_reads_pairs(files: ModelFiles) -> None:
    """A model that expects instructions around the pair scores the bare pair as nonsense."""
    config, network = files.config, files.json("config.json")
    if config.pooling or config.query_prompt or config.document_prompt:
        raise UnsupportedError("A reranker takes no pooling or prompts; leave them unset.")
    files.modules({"Transformer"})
    if (
        "num_key_value_heads" in network
        or any(kind.endswith("ForCausalLM") for kind in network.get("architectures") or [])
        or files.json("tokenizer_config.json").get("chat_template")
        or (files.folder / "chat_template.jinja").exists()
        or files.json("config_sentence_transformers.json").get("default_prompt_name")
    ):
        raise ModelError(
            f"{config.name} expects a chat template or prompt around the question and the text, "
            "and deeppick gives a reranker the bare pair. Wrap it in an object with "
            "score(question, texts), and pass that as the reranker."
        )
