"""Attention in float32 over texts that lie end to end, with no padding and no square of scores.

Queries lie across the lanes, so the softmax never has to sum within a register.
"""

import numpy as np

from deeppick.models.fused.lanes import (
    TILE_ROWS,
    WIDTH,
    add_tile,
    filled,
    halves_swapped,
    inlined,
    kernel,
    load,
    maximum,
    store,
)
from deeppick.models.fused.rows import LOG2_E, Product, exp2, read
from deeppick.models.protocols import Vectors
from deeppick.text.spans import Integers

_KEYS_AT_ONCE = 160
_HIDDEN = -1e30


@kernel
def split_heads(
    product: Product, positions: Integers, rotation: Vectors, heads: Vectors, first: int
) -> None:
    """Fill `heads[query/key/value, head, first + row]`.

    `rotation[position]` has cosines and then signed sines; it is empty without rotary positions.
    """
    _, count, rows, size = heads.shape
    for row, position in enumerate(positions):
        for head in range(3 * count):
            for at in range(0, size, WIDTH):
                values = read(product, row, head * size + at)
                if len(rotation) and head < 2 * count:
                    if size == WIDTH:
                        partner = halves_swapped(values)
                    else:
                        partner = read(product, row, head * size + (at ^ WIDTH))
                    angle = position * 2 * size + at
                    values = values * load(rotation, angle) + partner * load(rotation, angle + size)
                store(heads, (head * rows + first + row) * size + at, values)


@inlined
def _aligned(rows: int) -> Vectors:
    """Zeros that begin on a cache line; a load across two costs double."""
    room = np.zeros((rows + 1) * WIDTH, np.float32)
    skip = -np.int64(room.ctypes.data) % 64 // 4
    return room[skip : skip + rows * WIDTH].reshape(rows, WIDTH)


@kernel
def attend(
    heads: Vectors, edges: Integers, reach: int, leading: int, context: Vectors, head: int
) -> None:
    """Fill a head's columns of `context`, for at least the `leading` tokens of each text.

    A token sees `reach` tokens to each side in its text. `heads` needs `TILE_ROWS` spare rows.
    """
    _, count, rows, size = heads.shape
    keys, values = (count + head) * rows * size, (2 * count + head) * rows * size
    queries, sums, scores = _aligned(size), _aligned(size), _aligned(_KEYS_AT_ONCE)
    band = np.full(2 * (reach + WIDTH) + 1, _HIDDEN, np.float32)
    band[WIDTH:-WIDTH] = 0
    scale = np.float32(LOG2_E / np.sqrt(size))
    for text in range(len(edges) - 1):
        start, stop = edges[text], edges[text + 1]
        for first in range(start, min(stop, start + leading), WIDTH):
            own = min(WIDTH, stop - first)
            for lane in range(own):
                for i in range(size):
                    queries[i, lane] = heads[0, head, first + lane, i] * scale
            top, mass = filled(_HIDDEN), filled(0)
            last_key = min(stop, first + own + reach)
            for i in range(size):
                store(sums, i * WIDTH, mass)
            for key in range(max(start, first - reach), last_key, _KEYS_AT_ONCE):
                seen = min(_KEYS_AT_ONCE, last_key - key)
                for i in range(seen):
                    store(scores, i * WIDTH, load(band, first - key - i + reach + WIDTH))
                for i in range(0, seen, TILE_ROWS):
                    add_tile(scores, i, heads, keys + (key + i) * size, size, 1, queries, size)
                before = top
                for i in range(seen):
                    top = maximum(top, load(scores, i * WIDTH))
                fading = exp2(before - top)
                mass = mass * fading
                for i in range(seen):
                    weights = exp2(load(scores, i * WIDTH) - top)
                    store(scores, i * WIDTH, weights)
                    mass = mass + weights
                for i in range(size):
                    store(sums, i * WIDTH, load(sums, i * WIDTH) * fading)
                for i in range(0, size, TILE_ROWS):
                    add_tile(sums, i, heads, values + key * size + i, 1, size, scores, seen)
            share = 1 / mass
            for i in range(size):
                store(sums, i * WIDTH, load(sums, i * WIDTH) * share)
            for lane in range(own):
                target = context[first + lane, head * size :]
                for i in range(size):
                    target[i] = sums[i, lane]
