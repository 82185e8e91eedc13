"""Convert a reranker to an int8 ONNX file: `python -m deeppick.models.export CONFIG_JSON TARGET`.

It runs in a process of its own, so that the caller never holds torch or the float32 weights.
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from onnxruntime.quantization import quantize_dynamic
from transformers import AutoModelForSequenceClassification

from deeppick.errors import DeeppickError, ModelError
from deeppick.models.config import ModelConfig
from deeppick.models.files import locate
from deeppick.models.network import load_weights
from deeppick.storage import atomic_path

_INPUTS = ["input_ids", "token_type_ids"]


class _Logits(torch.nn.Module):
    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, ids: torch.Tensor, types: torch.Tensor) -> Any:
        typed = getattr(self.network.config, "type_vocab_size", 1) > 1
        return self.network(ids, **({"token_type_ids": types} if typed else {}))[0]


def export(config: ModelConfig, target: Path) -> None:
    files = locate(config)
    network = _Logits(load_weights(files, AutoModelForSequenceClassification, "float32")).eval()

    def example(length: int) -> tuple[torch.Tensor, torch.Tensor]:
        positions = torch.arange(length)[None]
        return positions % 20 + 5, (positions > 4).long()

    with tempfile.TemporaryDirectory() as scratch, atomic_path(target) as draft:
        traced = str(Path(scratch) / "float32.onnx")
        torch.onnx.export(
            network,
            example(files.tokenizer_limit),
            traced,
            dynamo=False,
            input_names=_INPUTS,
            dynamic_axes={name: {1: "tokens"} for name in _INPUTS},
            opset_version=17,
        )
        # A trace can freeze a length without saying so; another length shows it.
        probe = dict(zip(_INPUTS, example(23), strict=True))
        session = onnxruntime.InferenceSession(traced)
        (logits,) = session.run(None, {i.name: probe[i.name].numpy() for i in session.get_inputs()})
        if not np.allclose(logits, network(*probe.values()).numpy(), atol=1e-3):
            raise ModelError("the converted network gives other scores")
        del session, network
        quantize_dynamic(traced, draft, ["MatMul", "Gather"], per_channel=True, reduce_range=True)


if __name__ == "__main__":
    try:
        export(ModelConfig.model_validate_json(sys.argv[1]), Path(sys.argv[2]))
    except DeeppickError as error:
        sys.exit(str(error))
