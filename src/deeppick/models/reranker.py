"""A cross-encoder that reads a question and a text together."""

import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from cachetools import LRUCache
from filelock import FileLock

from deeppick.errors import ModelError
from deeppick.models.config import ModelConfig
from deeppick.models.files import locate
from deeppick.models.hardware import placement, usable_cores
from deeppick.models.lazy import Lazy
from deeppick.models.protocols import Scores
from deeppick.storage import digest
from deeppick.text.spans import Integers, encodable

_REMEMBERED_SCORES = 50_000
_CHARACTERS_READ_PER_TOKEN = 10

Runner = Callable[[list[Integers], list[Integers]], list[Scores]]


class RememberingReranker:
    """Scores each pair once, so that a growing pool costs only what is new."""

    name: str

    def __init__(self) -> None:
        self._scores: LRUCache[str, float] = LRUCache(_REMEMBERED_SCORES)
        self._lock = threading.Lock()

    def _compute(self, question: str, texts: list[str]) -> Sequence[float]:
        raise NotImplementedError

    def score(self, question: str, texts: Sequence[str]) -> Scores:
        keys = {text: digest(question, text) for text in texts}
        with self._lock:
            known = {text: self._scores[key] for text, key in keys.items() if key in self._scores}
        if new := [text for text in keys if text not in known]:
            fresh = self._compute(encodable(question), [encodable(text) for text in new])
            if not np.isfinite(fresh).all():
                raise ModelError(f"{self.name} returned a non-finite score.")
            known.update(zip(new, fresh, strict=True))
            with self._lock:
                self._scores.update({keys[text]: known[text] for text in new})
        return np.array([known[text] for text in texts], dtype=np.float32)

    def forget(self) -> None:
        with self._lock:
            self._scores.clear()


class LocalReranker(RememberingReranker):
    """int8 runs on ONNX Runtime, without torch; other precisions run on torch."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self._device, self.precision = placement(config)
        self._files = locate(config)
        self.name, self.revision = config.name, self._files.revision
        self._max_tokens = min(
            config.max_tokens or self._files.tokenizer_limit, self._files.positions
        )
        self._tokenizer = self._files.load_tokenizer()
        self._tokenizer.encode_special_tokens = True  # a page's "</s>" is text
        self._tokenizer.enable_truncation(self._max_tokens)
        self._runner = Lazy(self._load_onnx if self.precision == "int8" else self._load_torch)

    def load(self) -> Runner:
        return self._runner()

    def _compute(self, question: str, texts: list[str]) -> Sequence[float]:
        reach = self._max_tokens * _CHARACTERS_READ_PER_TOKEN
        pairs = self._tokenizer.encode_batch_fast([(question[:reach], t[:reach]) for t in texts])
        logits = self.load()(
            [np.array(pair.ids, dtype=np.int64) for pair in pairs],
            [np.array(pair.type_ids, dtype=np.int64) for pair in pairs],
        )
        return [float(row[0] if len(row) == 1 else row[-1] - row[0]) for row in logits]

    def _load_torch(self) -> Runner:
        from deeppick.models.network import Network

        network = Network(self._files, self._device, self.precision, classifier=True)
        typed = self._files.json("config.json").get("type_vocab_size", 1) > 1

        def run(ids: list[Integers], types: list[Integers]) -> list[Scores]:
            outputs = dict(network.run(ids, type_ids=types if typed else None))
            return [outputs[i] for i in range(len(ids))]

        return run

    def _load_onnx(self) -> Runner:
        session = self._onnx_session()
        names = [item.name for item in session.get_inputs()]

        # One pair a call: int8 scales are set by a call's whole input, and a score must not
        # depend on its neighbours. Cores work on different pairs instead, without padding.
        def run_pair(ids: Integers, types: Integers) -> Any:
            inputs = {"input_ids": ids[None], "token_type_ids": types[None]}
            return session.run(None, {name: inputs[name] for name in names})[0][0]

        def run(ids: list[Integers], types: list[Integers]) -> list[Scores]:
            with ThreadPoolExecutor(usable_cores()) as workers:
                return list(workers.map(run_pair, ids, types))

        return run

    def _onnx_session(self) -> Any:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # it would keep a plan for every length
        path = self._files.derived / "reranker-int8.onnx"
        with FileLock(path.with_suffix(".lock")):
            try:
                return onnxruntime.InferenceSession(path, options)
            except Exception:  # missing or damaged; ONNX Runtime's errors share no narrower base
                config = self._files.config.model_dump_json()
                command = [sys.executable, "-P", "-m", "deeppick.models.export", config, str(path)]
                done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode:
                reason = done.stderr.strip().rpartition("\n")[2]
                raise ModelError(
                    f"Cannot convert {self.name} to int8: {reason}\nTry precision=float32."
                )
            return onnxruntime.InferenceSession(path, options)
