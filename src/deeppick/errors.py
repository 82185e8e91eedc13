"""The errors that deeppick raises on purpose. The command line prints them without a traceback."""


class DeeppickError(Exception):
    """Base of every error whose message is meant for the user."""


class InputError(DeeppickError, ValueError):
    """An argument, setting or data file is wrong."""


class ModelError(DeeppickError):
    """A model cannot be loaded, or gave unusable output."""


class UnsupportedError(InputError):
    """The model cannot honestly do what the configuration asks."""
