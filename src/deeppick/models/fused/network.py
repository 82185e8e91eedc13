"""Run an `Architecture` on every core: short texts a batch to a core, a long one on all of them."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from threadpoolctl import ThreadpoolController
from torch.nn.utils.rnn import pad_sequence

from deeppick.models.fused import linear
from deeppick.models.fused.architectures import Architecture, Layer
from deeppick.models.fused.attention import attend, split_heads
from deeppick.models.fused.lanes import TILE_ROWS
from deeppick.models.fused.linear import empty_operand, operand_of
from deeppick.models.fused.rows import Operand, Product, activate, add_and_normalise
from deeppick.models.network import Reduce
from deeppick.models.protocols import Vectors
from deeppick.text.spans import Integers, ragged_ranges

_SHARED_FROM = 2048
_ROW_STEP = 16
"""oneDNN builds a kernel for each number of rows, so we use few different ones."""
_NO_ROTATION = np.zeros((0, 0), np.float32)


class FusedNetwork:
    def __init__(self, architecture: Architecture, precision: str) -> None:
        self._architecture, self._precision = architecture, precision

    def run(
        self,
        sequences: Sequence[Integers],
        reduce: Reduce | None = None,
        adapter: str | None = None,
        type_ids: Sequence[Integers] | None = None,
        leading: int | None = None,
    ) -> Iterator[tuple[int, Vectors]]:
        def outputs(batch: list[int], spread: Callable[..., Any] = map) -> list[Any]:
            types = [type_ids[i] if type_ids else np.zeros_like(sequences[i]) for i in batch]
            classify = self._architecture.classify
            wanted = 1 if classify else leading
            states = self._forward([sequences[i] for i in batch], types, wanted, spread)
            if classify:
                states = [classify(torch.from_numpy(own[0])).numpy() for own in states]
            elif reduce:
                padded = pad_sequence(list(map(torch.from_numpy, states)), batch_first=True)
                states = list(reduce(padded, batch).numpy())
            return list(zip(batch, states, strict=True))

        cores = torch.get_num_threads()
        batches = _batches([len(ids) for ids in sequences], cores)
        pending: deque[Future[list[Any]]] = deque()
        with ThreadPoolExecutor(cores, initializer=_use_one_core) as workers:
            for batch in batches:
                if len(batches) == 1 or len(sequences[batch[0]]) >= _SHARED_FROM:
                    yield from outputs(batch, workers.map)
                    continue
                pending.append(workers.submit(outputs, batch))
                if len(pending) > 2 * cores:
                    yield from pending.popleft().result()
            for future in pending:
                yield from future.result()

    def _forward(
        self,
        sequences: list[Integers],
        types: list[Integers],
        leading: int | None,
        spread: Callable[..., Any],
    ) -> list[Vectors]:
        """Attention goes head by head; all else a block of rows at a time, in the cache."""
        model, precision = self._architecture, self._precision
        edges = np.cumsum([0, *map(len, sequences)])
        ids, positions, kinds = (
            _padded(np.concatenate(parts))
            for parts in (sequences, [np.arange(len(own)) for own in sequences], types)
        )
        rows, width = len(ids), len(model.first_norm.weight)
        embedded = model.embed(*map(torch.from_numpy, (ids, positions, kinds))).numpy()
        if embedded.shape != (rows, width):
            raise ValueError("the embeddings are not as wide as the layers")
        states, context = _zeros(rows, width), _zeros(rows, width)
        heads = _zeros(3, model.heads, rows + TILE_ROWS, width // model.heads)
        blocks = _blocks(rows)

        def advance(done: Layer | None, following: Layer | None, block: slice) -> None:
            own = states[block]
            operand: Operand = empty_operand(len(own), width, precision)
            if done:
                mixed = done.mix(operand_of(context[block], precision))
                add_and_normalise(mixed, own, done.middle_norm, operand)
                wide = empty_operand(len(own), done.narrow.inputs, precision)
                activate(done.widen(operand), model.silu, wide)
                add_and_normalise(done.narrow(wide), own, done.last_norm, operand)
            else:
                ones, zeros = np.ones(len(own), np.float32), np.zeros(width, np.float32)
                first = Product(embedded[block], ones, zeros)
                add_and_normalise(first, own, model.first_norm, operand)
            if following:
                rotation = _NO_ROTATION if following.rotation is None else following.rotation
                projected = following.project(operand)
                split_heads(projected, positions[block], rotation, heads, block.start)

        def each(step: Callable[[Any], None], items: Sequence[Any]) -> None:
            list((spread if len(blocks) > 1 else map)(step, items))

        longest = max(map(len, sequences))
        reaches = [longest if layer.reach is None else layer.reach for layer in model.layers]
        layers = [None, *model.layers]
        for i, layer in enumerate(model.layers):
            each(partial(advance, layers[i], layer), blocks)
            # A token that the later layers cannot carry to a leading one is not worked on further.
            needed = (leading or longest) + sum(reaches[i + 1 :])
            each(partial(attend, heads, edges, reaches[i], needed, context), range(model.heads))
            if needed < longest:
                lengths = np.minimum(np.diff(edges), needed)
                kept = _padded(ragged_ranges(edges[:-1], lengths))
                states, context, positions = states[kept], context[kept], positions[kept]
                edges, blocks = np.cumsum([0, *lengths]), _blocks(len(kept))
        each(partial(advance, layers[-1], None), blocks)
        return np.split(states[: edges[-1]], edges[1:-1])


def _padded(values: Integers) -> Integers:
    return np.pad(values, (0, -len(values) % _ROW_STEP))


def _blocks(rows: int) -> list[slice]:
    """As few as will do, of about equal size."""
    size = -(-rows // -(-rows // linear.BLOCK_ROWS) // _ROW_STEP) * _ROW_STEP
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]


def _zeros(*shape: int) -> Vectors:
    """torch begins an array on a cache line, and numpy does not."""
    return torch.zeros(shape, dtype=torch.float32).numpy()


def _batches(lengths: list[int], cores: int) -> list[list[int]]:
    """Longest first, each filled up to a block, or less if a core would go without."""
    budget = min(linear.BLOCK_ROWS, max(sum(lengths) // cores, linear.BLOCK_ROWS // 4))
    batches: list[list[int]] = []
    used = budget
    for i in sorted(range(len(lengths)), key=lambda i: -lengths[i]):
        if used + lengths[i] > budget:
            batches.append([])
            used = 0
        batches[-1].append(i)
        used += lengths[i]
    return batches


@cache
def _openmp() -> Any:
    return ThreadpoolController().select(user_api="openmp")


def _use_one_core() -> None:
    """For this thread only; `torch.set_num_threads` would reach the caller's later threads."""
    torch.get_num_threads()  # torch sets a thread's count on first use, and would undo ours
    _openmp().limit(limits=1)
