"""Linear layers on oneDNN, which ships inside torch.

torch's default float32 product (MKL) uses less than half of what AMD processors can do.
"""

import platform
from typing import Any

import torch
from torch import Tensor, nn

from deeppick.errors import UnsupportedError

_BLOCK_ROWS = 1024


def has_onednn() -> bool:
    return (
        platform.machine().lower() in ("x86_64", "amd64") and torch.backends.mkldnn.is_available()
    )


def pack(weight: Tensor) -> Tensor:
    packed: Tensor = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), _BLOCK_ROWS)
    return packed


def product(rows: Tensor, packed: Tensor, bias: Tensor | None = None) -> Tensor:
    """`rows @ weight.T + bias`."""
    result: Tensor = torch.ops.mkldnn._linear_pointwise(rows, packed, bias, "none", [], "")
    return result


class _Float32Linear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias
        self._packed = pack(layer.weight.detach())

    def forward(self, rows: Tensor) -> Tensor:
        return product(rows, self._packed, self.bias)


class _Int8Linear(nn.Module):
    """Weights are scaled by channel and inputs by token.

    One scale for a whole batch would let ModernBERT's few huge activations drown the rest, and
    would make a vector depend on its neighbours in the batch.
    """

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = layer.weight, layer.bias
        weight = layer.weight.detach()
        # Without VNNI instructions, sums of 8-bit products saturate; 7-bit weights do not.
        levels = 127 if torch.cpu._is_vnni_supported() else 63
        self._scales = weight.abs().amax(1).clamp_min(1e-12) / levels
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        self._packed = torch.ops.onednn.qlinear_prepack(
            (weight / self._scales[:, None]).round().to(torch.int8), None
        )
        self._shift = torch.tensor(128.5)  # the zero point, and a half so that the cast rounds

    def forward(self, rows: Tensor) -> Tensor:
        reach = torch.maximum(rows.amax(-1, keepdim=True), -rows.amin(-1, keepdim=True))
        scale = reach.clamp_min_(1e-12).div_(127)
        # torch vectorises the cast to bytes only from 32-bit integers.
        quantized = torch.addcdiv(self._shift, rows, scale).to(torch.int32).to(torch.uint8)
        result: Tensor = torch.ops.onednn.qlinear_pointwise(
            quantized, 1.0, 128, self._packed, self._scales, self._zeros,
            None, 1.0, 0, torch.float32, "none", [], "",
        )  # fmt: skip
        if self.bias is None:
            return result.mul_(scale)
        return torch.addcmul(self.bias, result, scale, out=result)


class _InBlocks(nn.Module):
    """Feed a token-wise module a block at a time, so that its intermediates stay in the cache."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, states: Tensor) -> Any:
        if states.shape[1] <= _BLOCK_ROWS:
            return self.module(states)
        return torch.cat([self.module(block) for block in states.split(_BLOCK_ROWS, dim=1)], dim=1)


def accelerate(network: nn.Module, precision: str) -> None:
    """Swap the linear layers of a network that runs on the CPU."""
    if not has_onednn():
        if precision == "int8":
            raise UnsupportedError("precision=int8 for encoders needs an x86-64 processor.")
        return
    replacement = {"float32": _Float32Linear, "int8": _Int8Linear}.get(precision)
    for name, layer in list(network.named_modules()):
        if replacement and type(layer) is nn.Linear and "lora_" not in name:
            network.set_submodule(name, replacement(layer))
    for name, layer in list(network.named_modules()):
        if type(layer).__name__ == "ModernBertMLP":
            network.set_submodule(name, _InBlocks(layer))
