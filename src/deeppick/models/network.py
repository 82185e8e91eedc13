"""Choose what runs a model's weights."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Protocol

import numpy as np

from deeppick.models.files import ModelFiles
from deeppick.models.protocols import Vectors
from deeppick.text.spans import Integers

if TYPE_CHECKING:
    from torch import Tensor

Reduce = Callable[["Tensor", list[int]], "Tensor"]


class Network(Protocol):
    def run(
        self,
        sequences: Sequence[Integers],
        reduce: Reduce | None = None,
        adapter: str | None = None,
        type_ids: Sequence[Integers] | None = None,
        leading: int | None = None,
    ) -> Iterator[tuple[int, Vectors]]:
        """Yield each sequence's position and float32 output, longest first.

        `reduce` gets a batch's padded output and positions while they are still on the device.
        If the caller reads only so many `leading` rows of each output, the rest may be left out.
        """


def load_network(
    files: ModelFiles,
    device: str,
    precision: str,
    adapters: Sequence[str] = (),
    classifier: bool = False,
    changes: Mapping[str, Vectors] = {},
) -> Network:
    """The fused form where there is one, which also spares the import of transformers.

    `changes` are added to the weights of their names.
    """
    files.check_unchanged()
    if device == "cpu":
        from deeppick.models.fused.architectures import read_architecture
        from deeppick.models.fused.network import FusedNetwork

        # Freeing one large block makes glibc keep freed tensors for reuse, instead of
        # faulting their pages in anew at every layer: a third of a small model's time.
        np.empty(31 << 20, dtype=np.uint8)
        if architecture := read_architecture(files, precision, classifier, changes):
            return FusedNetwork(architecture, precision)
    from deeppick.models.stock import StockNetwork

    return StockNetwork(files, device, precision, adapters, classifier, changes)
