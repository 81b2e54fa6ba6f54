"""Turns the protocol's failures into exceptions. The native module calls this too."""

from collections.abc import Mapping

from remgpu import errors
from remgpu.v1.errors_pb2 import Failure

_BY_REASON: dict[str, type[errors.Error]] = {
    "TYPE_MISMATCH": errors.DTypeError,
    "OUT_OF_BOUNDS": errors.OutOfBoundsError,
    "BAD_MATRIX": errors.LinAlgError,
    "OUT_OF_MEMORY": errors.OutOfMemoryError,
    "BUILD_FAILED": errors.BuildError,
    "NOT_ISOLATED": errors.UnsupportedError,
    "UNKNOWN_CONTEXT": errors.ContextLostError,
    "CONTEXT_CLOSED": errors.ContextLostError,
    "CONTEXT_ENDED": errors.ContextLostError,
    "IDLE_TIMEOUT": errors.ContextLostError,
    "LEASE_EXPIRED": errors.ContextLostError,
    "SERVER_RESTARTED": errors.ContextLostError,
    "WRONG_NODE": errors.ContextLostError,
    "FORKED": errors.ForkedError,
    "KERNEL_FAULT": errors.KernelError,
    "KERNEL_TIMEOUT": errors.KernelError,
    "BUILD_TIMEOUT": errors.KernelError,
    "WORKER_CRASHED": errors.KernelError,
}
# gRPC's status codes also sort reasons that are newer than this client.
_BY_CODE: dict[int, type[errors.Error]] = {
    3: errors.InvalidArgumentError,  # INVALID_ARGUMENT
    5: errors.NotFoundError,  # NOT_FOUND
    6: errors.InvalidArgumentError,  # ALREADY_EXISTS
    7: errors.AccessError,  # PERMISSION_DENIED
    8: errors.LimitError,  # RESOURCE_EXHAUSTED
    11: errors.InvalidArgumentError,  # OUT_OF_RANGE
    12: errors.UnsupportedError,  # UNIMPLEMENTED
    14: errors.UnavailableError,  # UNAVAILABLE
    16: errors.AccessError,  # UNAUTHENTICATED
}


def describe(message: str, reason: str, details: Mapping[str, str]) -> str:
    """Names the command, since a pipelined one's error comes from a later call."""
    command = f"{details['command']}: " if "command" in details else ""
    return f"{command}{message} [{reason}]"


def from_failure(failure: Failure) -> errors.Error:
    kind = _BY_REASON.get(failure.reason) or _BY_CODE.get(failure.code, errors.Error)
    message = describe(failure.message, failure.reason, failure.metadata)
    return kind(message, failure.reason, failure.metadata)


def unreachable(message: str) -> errors.UnreachableError:
    """Every failure to get through starts with the same words, a first connection's too."""
    advice = "; connect by one of those hostnames" if "only valid for" in message else ""
    return errors.UnreachableError(message.replace("cannot connect to", "cannot reach", 1) + advice)


def invalid(message: str) -> errors.InvalidArgumentError:
    return errors.InvalidArgumentError(message, "INVALID_VALUE")


def mismatched(message: str) -> errors.InvalidArgumentError:
    return errors.InvalidArgumentError(message, "LENGTH_MISMATCH")


def context_lost(cause: errors.Error) -> errors.ContextLostError:
    """The exception for a context that `cause` has ended."""
    if isinstance(cause, errors.ContextLostError):
        return cause
    if isinstance(cause, errors.UnreachableError):
        return errors.NodeLostError(str(cause))
    return errors.ContextLostError(f"the context has ended: {cause}", cause.reason, cause.details)
