"""The error for a call that cannot be carried out."""


class UsageError(Exception):
    """A wrong argument, or a requested target that cannot run here."""
