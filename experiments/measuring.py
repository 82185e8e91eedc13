"""What the benchmarks share."""

import os
import resource
import sys
import time
from pathlib import Path

DATA = Path(os.environ["DEEPPICK_DATA"])


def timed(call, *arguments, **options):
    started = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - started


def peak_gigabytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 1e9 if sys.platform == "darwin" else peak * 1024 / 1e9
