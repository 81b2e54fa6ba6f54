"""A server's audit log."""

from dataclasses import dataclass
from datetime import datetime, timezone

from remgpu import _core
from remgpu.v1 import control_pb2 as pb

_LARGEST_PAGE = 1000


@dataclass(frozen=True, kw_only=True)
class AuditEntry:
    """Something that was done `count` times or, if it has a `failure`, tried.

    `tenant` is `None` for a caller that was not let in.
    """

    time: datetime
    tenant: str | None
    person: str | None
    credential: str
    address: str
    action: str
    target: str
    failure: str | None
    count: int


def fetch(node: _core.Client, request: pb.ListAuditEntriesRequest, limit: int) -> list[AuditEntry]:
    entries: list[AuditEntry] = []
    while len(entries) < limit:
        request.page_size = min(limit - len(entries), _LARGEST_PAGE)
        page = node.call("ControlService/ListAuditEntries", request, pb.ListAuditEntriesResponse)
        entries.extend(map(_describe, page.entries))
        if not page.next_page_token:
            break
        request.page_token = page.next_page_token
    return entries


def _describe(entry: pb.AuditEntry) -> AuditEntry:
    return AuditEntry(
        time=entry.time.ToDatetime(timezone.utc),
        tenant=entry.tenant or None,
        person=entry.person or None,
        credential=entry.credential,
        address=entry.address,
        action=entry.action,
        target=entry.target,
        failure=entry.failure or None,
        count=entry.count,
    )
