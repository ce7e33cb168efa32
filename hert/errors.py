"""The error that is shown to users as one message, without a traceback."""


class HertError(Exception):
    """Something that the user can put right. The message names the cause."""
