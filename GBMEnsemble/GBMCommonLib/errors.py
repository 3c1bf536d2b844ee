"""The failures that users are told about."""


class InputError(Exception):
    """Something the user can put right. The message is one sentence: the culprit, the cause and the remedy."""


class Cancelled(Exception):
    """Raised from a progress callback to stop the work."""
