"""Which published model a folder is a copy of, when it has lost its name."""

from deeppick.models.config import ENCODERS
from deeppick.models.files import ModelFiles

_FIRST_NORM = ("embeddings.LayerNorm.weight", "embeddings.norm.weight")
# The first weights of that layer norm. The tolerance admits a copy in half precision.
_MARKS = {
    "e5_small": (0.5918, 0.56592, 0.62842, 0.62305, 0.56104, 0.59912, 0.61182, 0.59521),
    "modernbert": (0.53923, 0.81225, 0.60206, 0.78032, 0.7389, 0.70881, 0.57008, 0.67663),
    "granite_multilingual": (0.8125, 1.64844, 0.8125, 0.61719, 1.78125, 1.67188, 1.46875, 1.59375),
}
_TOLERANCE = 0.0006


def origin(files: ModelFiles) -> str:
    """The model's hub id; empty for a folder whose weights are not known."""
    if not files.is_folder:
        return files.config.name
    first = files.tensor(_FIRST_NORM)
    for alias, mark in _MARKS.items():
        if first is not None and abs(first[: len(mark)] / mark - 1).max() < _TOLERANCE:
            return ENCODERS[alias]
    return ""
