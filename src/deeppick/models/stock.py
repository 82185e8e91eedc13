"""Run any network through transformers, on any device."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
import transformers

from deeppick.errors import ModelError
from deeppick.models.attention import BANDED
from deeppick.models.files import ModelFiles
from deeppick.models.network import Reduce
from deeppick.models.protocols import Vectors
from deeppick.models.windows import next_batch
from deeppick.text.spans import Integers

# A CPU is fastest while a batch stays in its cache; a GPU wants all that it can get.
_BATCH_TOKENS = {"cpu": 1024, "mps": 8192, "cuda": 65_536}


def load_weights(files: ModelFiles, auto_class: Any, precision: str, **options: Any) -> Any:
    """Load a network in a stated type, refusing one that would get random weights."""
    dtype = torch.float32 if precision == "int8" else getattr(torch, precision)
    network, report = files.load(auto_class, dtype=dtype, output_loading_info=True, **options)
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise ModelError(
            f"{files.config.name} is not a {type(network).__name__}: it has no weights for "
            f"{', '.join(missing[:3])}."
        )
    if files.is_folder:  # weights are mapped from their file, which the user may overwrite
        for weights in network.parameters():
            weights.data = weights.data.clone()
    return network.eval().requires_grad_(False)


class StockNetwork:
    def __init__(
        self,
        files: ModelFiles,
        device: str,
        precision: str,
        adapters: Sequence[str] = (),
        classifier: bool = False,
        changes: Mapping[str, Vectors] = {},
    ) -> None:
        model_type = files.json("config.json").get("model_type")
        auto_class: Any = transformers.AutoModel
        if classifier:
            auto_class = transformers.AutoModelForSequenceClassification
        elif model_type in ("t5", "mt5", "umt5"):
            auto_class = transformers.AutoModelForTextEncoding
        options = {"attn_implementation": BANDED} if model_type == "modernbert" else {}
        self._model = load_weights(files, auto_class, precision, **options)
        for name, change in changes.items():
            weights = self._model.get_parameter(name)
            weights.data = (weights.data + torch.from_numpy(change)).to(weights.dtype)
        for adapter in adapters:
            if not (files.folder / adapter).is_dir():
                raise ModelError(f"{files.config.name} lacks its task adapter {adapter}/.")
            self._model.load_adapter(str(files.folder / adapter), adapter_name=adapter)
        self._model.eval().to(device)
        if device == "cpu":
            from deeppick.models.fused.linear import swap_linear_layers

            swap_linear_layers(self._model, precision)
        self._device = device
        self._batch_tokens = _BATCH_TOKENS[device.partition(":")[0]]
        self._padding_id = getattr(self._model.config, "pad_token_id", None) or 0
        # The active adapter is state on the model.
        self._lock = threading.Lock()

    def run(
        self,
        sequences: Sequence[Integers],
        reduce: Reduce | None = None,
        adapter: str | None = None,
        type_ids: Sequence[Integers] | None = None,
        leading: int | None = None,
    ) -> Iterator[tuple[int, Vectors]]:
        order = sorted(range(len(sequences)), key=lambda i: -len(sequences[i]))
        lengths = [len(sequences[i]) for i in order]
        done = 0
        while done < len(order):
            batch = order[next_batch(lengths, done, self._batch_tokens)]
            inputs = {
                "input_ids": self._stack([sequences[i] for i in batch], self._padding_id),
                "attention_mask": self._stack([np.ones_like(sequences[i]) for i in batch], 0),
            }
            if type_ids is not None:
                inputs["token_type_ids"] = self._stack([type_ids[i] for i in batch], 0)
            try:
                with self._lock, torch.inference_mode():
                    if adapter:
                        self._model.set_adapter(adapter)
                    output = self._model(**inputs)[0].float()
                    rows = (reduce(output, batch) if reduce else output).cpu().numpy()
            except RuntimeError as error:
                if "out of memory" not in str(error):
                    raise
                if len(batch) == 1:
                    raise ModelError(
                        f"{self._device} has too little memory for one pass of {lengths[done]} "
                        "tokens. Lower model.max_tokens to read the text in smaller windows."
                    ) from error
                self._batch_tokens = len(batch) // 2 * lengths[done]
                continue
            yield from zip(batch, rows, strict=True)
            done += len(batch)

    def _stack(self, rows: list[Integers], padding: int) -> torch.Tensor:
        matrix = np.full((len(rows), len(rows[0])), padding, dtype=np.int64)
        for target, row in zip(matrix, rows, strict=True):
            target[: len(row)] = row
        return torch.from_numpy(matrix).to(self._device)
