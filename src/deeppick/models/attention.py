"""Attention for ModernBERT that computes only the band which a sliding-window layer can see."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad, scaled_dot_product_attention
from transformers import AttentionInterface, AttentionMaskInterface

from deeppick.models import linear

BANDED = "deeppick_banded"

_BLOCKED_FROM = 2048
_BLOCK_ROWS = 256


def _padding_mask(attention_mask: Tensor | None = None, **_: Any) -> Tensor | None:
    """Pass (batch, keys) through; transformers would expand it to a square."""
    return None if attention_mask is None or attention_mask.all() else attention_mask.bool()


def _attend(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    scaling: float,
    sliding_window: int | None = None,
    **_: Any,
) -> tuple[Tensor, None]:
    length = query.shape[2]
    reach = length if sliding_window is None else sliding_window - 1
    on_onednn = query.is_cpu and query.dtype == torch.float32 and linear.has_onednn()
    if length > 5 * reach:
        output = _banded(query, key, value, attention_mask, reach, scaling)
    elif reach >= length >= _BLOCKED_FROM and attention_mask is None and on_onednn:
        output = _blocked(query * scaling, key, value)
    else:
        mask = None if attention_mask is None else attention_mask[:, None, None, :]
        if length > reach + 1:
            positions = torch.arange(length, device=query.device)
            distance = (positions[:, None] - positions).abs()
            # Padding sees itself, so that no row is empty and none becomes NaN.
            mask = (
                distance <= reach if mask is None else (distance <= reach) & mask | (distance == 0)
            )
        output = scaled_dot_product_attention(query, key, value, mask, scale=scaling)
    return output.transpose(1, 2), None


def _banded(
    query: Tensor, key: Tensor, value: Tensor, real: Tensor | None, reach: int, scaling: float
) -> Tensor:
    """Each block of `reach` queries meets its own keys and the block to either side."""
    batch, heads, length, width = query.shape
    tail = -length % reach
    if real is None:
        real = torch.ones(batch, length, dtype=torch.bool, device=query.device)

    def neighbourhoods(rows: Tensor) -> Tensor:
        padded = pad(rows, (0, 0, reach, reach + tail))
        return padded.unfold(2, 3 * reach, reach).permute(0, 2, 1, 4, 3).flatten(0, 1)

    columns = torch.arange(3 * reach, device=query.device)
    distance = (columns - columns[reach : 2 * reach, None]).abs()
    visible = pad(real, (reach, reach + tail)).unfold(1, 3 * reach, reach).flatten(0, 1)
    mask = (distance <= reach) & visible[:, None, None, :] | (distance == 0)
    blocks = pad(query, (0, 0, 0, tail)).unflatten(2, (-1, reach)).transpose(1, 2).flatten(0, 1)
    output = scaled_dot_product_attention(
        blocks, neighbourhoods(key), neighbourhoods(value), mask, scale=scaling
    )
    return output.transpose(1, 2).reshape(batch, -1, heads, width)[:, :length].transpose(1, 2)


def _blocked(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Full attention through oneDNN, a block of rows at a time so that it stays in the cache."""
    output = torch.empty_like(query)
    for item in range(query.shape[0]):
        for head in range(query.shape[1]):
            keys, values = linear.pack(key[item, head]), linear.pack(value[item, head].T)
            for start in range(0, query.shape[2], _BLOCK_ROWS):
                rows = (item, head, slice(start, start + _BLOCK_ROWS))
                weights = linear.product(query[rows].contiguous(), keys)
                output[rows] = linear.product(torch.softmax(weights, -1, out=weights), values)
    return output


AttentionInterface.register(BANDED, _attend)
AttentionMaskInterface.register(BANDED, _padding_mask)
