"""The exceptions that remgpu raises."""

from collections.abc import Mapping

import numpy as np


class Error(Exception):
    """A call failed. `reason` is a stable name, and `details` has the offending values."""

    def __init__(
        self, message: str, reason: str | None = None, details: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(message)
        self.reason = reason
        self.details = dict(details or {})


class InvalidArgumentError(Error, ValueError):
    """A value, shape or combination of operands is not allowed."""


class DTypeError(InvalidArgumentError, TypeError):
    """A dtype is not supported, or operands' dtypes differ."""


class OutOfBoundsError(InvalidArgumentError, IndexError):
    """An index or an axis is outside its array."""


class LinAlgError(InvalidArgumentError, np.linalg.LinAlgError):
    """A matrix is singular, is not positive definite, or is otherwise unfit for a factorisation."""


class BuildError(Error):
    """The compiler refused a kernel. `details["log"]` has all its messages."""


class NotFoundError(Error, LookupError):
    """There is no such device, job, output or kernel."""


class UnsupportedError(Error):
    """The server or the device cannot do this, or it cannot be recorded."""


class AccessError(Error):
    """The credential is missing or unknown, or its tenant may not do this."""


class LimitError(Error):
    """A quota or one of the server's limits was reached."""


class OutOfMemoryError(LimitError, MemoryError):
    """The device has too little memory."""


class UnavailableError(Error):
    """The server or the device takes no new work for now."""


class UnreachableError(Error, ConnectionError):
    """A server could not be reached."""


class ContextLostError(Error):
    """The context has ended, and its arrays with it."""


class KernelError(ContextLostError):
    """A kernel or a build faulted or ran too long, which has ended its context."""


class NodeLostError(ContextLostError, UnreachableError):
    """The context's node could not be reached again within the lease."""


class ForkedError(ContextLostError):
    """A forked child used a client, context or array of its parent. The parent is unharmed."""


class JobFailedError(Error):
    """A job failed or was cancelled. `reason` says why."""
