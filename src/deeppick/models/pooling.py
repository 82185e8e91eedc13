"""From token vectors to one vector: pooling, then the model's dense heads."""

import pkgutil
from collections.abc import Callable, Sequence
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn

from deeppick.errors import ModelError
from deeppick.models.card import Card
from deeppick.models.config import Pooling
from deeppick.models.files import ModelFiles
from deeppick.models.protocols import Vectors
from deeppick.models.windows import Window


def pool(states: Tensor, windows: Sequence[Window], mode: Pooling, skip: int) -> Tensor:
    """One vector for each window, leaving out a text's first `skip` rows."""
    rows = [(max(w.keep.start, skip), w.keep.stop, len(w.ids)) for w in windows]
    first, last, lengths = torch.tensor(rows, device=states.device).T
    if mode == "cls":
        return states[:, skip]
    if mode == "lasttoken":
        return states[torch.arange(len(states), device=states.device), lengths - 1]
    positions = torch.arange(states.shape[1], device=states.device)
    kept = (positions >= torch.minimum(first, last - 1)[:, None]) & (positions < last[:, None])
    if mode == "max":
        return states.masked_fill(~kept[..., None], -torch.inf).amax(1)
    weights = (kept * (positions + 1) if mode == "weightedmean" else kept).float()
    return (weights[:, None] @ states)[:, 0] / weights.sum(1, keepdim=True)


def load_heads(files: ModelFiles, card: Card) -> Callable[[Vectors], Vectors]:
    steps: list[Callable[[Tensor], Tensor]] = []
    for kind, path in card.heads:
        config = files.json(f"{path}/config.json")
        if kind == "Dense":
            layer = nn.Linear(config["in_features"], config["out_features"], config["bias"])
            activation = config["activation_function"]
            if not activation.startswith("torch.nn.") or config.get("use_residual"):
                raise ModelError(f"deeppick cannot run the dense head {path} of {files.folder}.")
            steps += [_filled(layer, files.folder / path), pkgutil.resolve_name(activation)()]
        elif kind == "LayerNorm":
            steps.append(_filled(nn.LayerNorm(config["dimension"]), files.folder / path))
        elif kind == "Normalize":
            steps.append(nn.functional.normalize)

    def apply(vectors: Vectors) -> Vectors:
        rows = torch.from_numpy(vectors)
        for step in steps:
            rows = step(rows)
        return rows.numpy()

    return apply


def _filled(layer: nn.Module, folder: Path) -> nn.Module:
    if (folder / "model.safetensors").is_file():
        weights = safetensors.torch.load_file(folder / "model.safetensors")
    else:
        weights = torch.load(folder / "pytorch_model.bin", "cpu", weights_only=True)
    layer.load_state_dict({key.partition(".")[2]: value for key, value in weights.items()})
    return layer.requires_grad_(False)
