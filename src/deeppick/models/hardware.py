"""The device and precision that a model runs in."""

import importlib.metadata
import os
import shutil
import sys
from pathlib import Path

from deeppick.errors import UnsupportedError
from deeppick.models.config import ModelConfig


def usable_cores() -> int:
    """The cores that this process may use, capped by `$OMP_NUM_THREADS` as torch is."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    cap = os.environ.get("OMP_NUM_THREADS", "")
    return max(min(cores, int(cap)), 1) if cap.isdigit() else cores


def placement(config: ModelConfig) -> tuple[str, str]:
    """Resolve `device=auto` and the default precision."""
    device = config.device
    if config.precision == "int8":
        if device not in ("auto", "cpu"):
            raise UnsupportedError(f"precision=int8 runs on the CPU, not on device={device}.")
        return "cpu", "int8"
    # Importing torch only to learn that there is no GPU would slow every cached run.
    if device == "cpu" or (device == "auto" and not _may_have_gpu()):
        return "cpu", config.precision or "float32"

    import torch

    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if device == "auto":
        device = next((kind for kind, found in available.items() if found), "cpu")
    elif not available[device.partition(":")[0]]:
        raise UnsupportedError(f"device={device} is not available to torch on this machine.")
    return device, config.precision or ("float16" if device.startswith("cuda") else "float32")


def _may_have_gpu() -> bool:
    if sys.platform == "darwin":
        return True
    drivers = shutil.which("nvidia-smi") or any(map(Path.exists, Path("/dev").glob("nvidia*")))
    return bool(drivers or "rocm" in importlib.metadata.version("torch"))
