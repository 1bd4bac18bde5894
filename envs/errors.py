"""Errors whose messages are meant for the user."""


class EnvError(ValueError):
    """The environment cannot be made or used as asked."""


class EnvCrashError(RuntimeError):
    """An environment raised, gave a number that is not finite, or kept losing its worker."""


class ClusterError(EnvError):
    """Ray is missing, or its cluster cannot be joined or supplied."""
