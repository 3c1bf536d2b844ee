"""The failures that users are told about."""


class InputError(Exception):
    """Something the user can put right. The message is one sentence: the culprit, the cause and the remedy."""


class Cancelled(Exception):
    """Raised from a progress callback to stop the work."""


def explained(error: OSError) -> str:
    """A failure of the file system, as one such sentence."""
    return f"Cannot use {error.filename or 'a file'} ({error.strerror or error}); check the path and the disk."
