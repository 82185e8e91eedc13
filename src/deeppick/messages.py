"""Show the package's progress messages on standard error."""

import logging
import os


def show_progress() -> None:
    logger = logging.getLogger("deeppick")
    logger.handlers = [logging.StreamHandler()]
    logger.setLevel(logging.INFO)
    logger.propagate = False
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
