"""A progress bar with the time left, which stays quiet in a log file."""

import sys
from typing import Any

from tqdm import tqdm


def progress(description: str, total: int, unit: str) -> Any:
    pause = 0.5 if sys.stderr.isatty() else 30
    return tqdm(
        desc=description, total=total, unit=unit, unit_scale=total > 9999, mininterval=pause
    )
