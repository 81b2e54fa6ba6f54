"""Past use."""

from dataclasses import dataclass

from remgpu.v1 import admin_pb2 as pb


@dataclass(frozen=True, kw_only=True)
class Usage:
    """One tenant's use, with the values of the labels that were asked for."""

    tenant: str
    labels: dict[str, str]
    device_seconds: float
    memory_byte_seconds: float
    uploaded_bytes: int = 0
    downloaded_bytes: int = 0


def describe(row: pb.Usage) -> Usage:
    return Usage(
        tenant=row.tenant,
        labels=dict(row.labels),
        device_seconds=row.device_seconds,
        memory_byte_seconds=row.memory_byte_seconds,
        uploaded_bytes=row.uploaded_bytes,
        downloaded_bytes=row.downloaded_bytes,
    )
