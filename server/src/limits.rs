//! The server's limits. docs/limits.md lists them for users.

use std::time::Duration;

use remgpu_proto::v1::{ErrorReason, Failure};

use crate::fault::{Result, invalid};

pub const CONTEXTS: usize = 4096;
pub const BUFFERS_PER_CONTEXT: usize = 1 << 20;
pub const QUEUES_PER_CONTEXT: usize = 256;
pub const TRANSFERS_PER_CONTEXT: usize = 1024;
pub const EVENTS_PER_CONTEXT: usize = 1 << 16;
pub const IMAGES_PER_CONTEXT: usize = 1 << 16;
pub const PROGRAMS_PER_CONTEXT: usize = 4096;
pub const KERNELS_PER_CONTEXT: usize = 1 << 16;
pub const GRAPHS_PER_CONTEXT: usize = 4096;
pub const COMMANDS_PER_GRAPH: usize = 1 << 14;
pub const PARAMETERS_PER_GRAPH: usize = 256;
pub const STEPS_PER_EXPRESSION: usize = 256;
pub const OUTPUTS_PER_EXPRESSION: usize = 8;
/// Its commands count as they would in a backlog.
pub const GRAPH_BYTES_PER_TENANT: u64 = 512 << 20;
/// Each is a mapping, of which Linux gives a process 65,530 by default.
pub const SHARED_BUFFERS_PER_TENANT: u64 = 256;
/// How long a descriptor that a client has passed waits for its ImportMemory.
pub const RECEIPT_LIFE: Duration = Duration::from_secs(60);
pub const WAIT_LIST: usize = 1024;
pub const SOURCE_BYTES: usize = 2 << 20;
/// A program's source, headers and binary together, or all that one build links.
pub const PROGRAM_BYTES: usize = 32 << 20;
pub const HEADERS_PER_PROGRAM: usize = 1024;
pub const LINKED_PROGRAMS: usize = 1024;
/// Programs' content, and what their builds have made.
pub const PROGRAM_BYTES_PER_TENANT: u64 = 4 << 30;
pub const OPTION_BYTES: usize = 64 << 10;
pub const BUILD_CACHE_BYTES_PER_TENANT: usize = 128 << 20;
pub const IMAGE_BYTES: usize = 1 << 30;
/// For the images of guests' modules. A larger image is sent each time.
pub const IMAGE_CACHE_BYTES_PER_TENANT: usize = 256 << 20;
pub const GUEST_ANSWER_BYTES: usize = 2 << 20;
/// Separate runs of received bytes in one upload.
pub const PIECES_PER_TRANSFER: usize = 1024;
/// Connections that have yet to show a credential. One more closes the oldest.
pub const STRANGERS: usize = 4096;
/// A connection that has shown no good credential is closed after this many bad ones.
pub const FAILED_LOGINS: u32 = 16;
/// Anyone may open these, and each can hold a window of data.
pub const REFLECTION_STREAMS: usize = 64;
/// For a request that needs no credential.
pub const OPEN_MESSAGE_BYTES: usize = 16 << 10;
/// Messages and strings in all the lists of one request. Decoded, each may take a hundred times
/// its two bytes.
pub const LIST_ENTRIES: usize = 1 << 17;
/// Those that a later one has fenced off end only when their client reads on, or hangs up.
pub const STREAMS_PER_CONTEXT: usize = 64;
pub const USUAL_CALL_BYTES: u64 = 4 << 30;
/// What a response of chunks can hold while its client does not read.
pub const DOWNLOAD_BYTES: u64 = 4 << 20;
pub const STREAMS_PER_CONNECTION: u32 = 256;
pub const PUBLISHED_PER_TENANT: usize = 4096;
const NAME_BYTES: usize = 256;
pub const LABELS: usize = 16;
/// Of the different sets of labels that the ledger keeps for one tenant. The rest go unlabelled.
pub const LABEL_BYTES_PER_HOUR: usize = 1 << 20;
pub const JOBS_PER_TENANT: usize = 10_000;
/// Of `after`, and again of `sources`. Each job of a sweep has a copy in its record.
pub const DEPENDENCIES_PER_JOB: usize = 32;
pub const PARAMETERS_PER_SWEEP: usize = 16;
pub const OUTPUTS_PER_JOB: usize = 256;
/// Keeps a list of contexts or of usage within one message.
pub const LISTING_BYTES: usize = 3 << 20;
/// A tenant's oldest then give way. Callers that were not let in count as one tenant.
pub const AUDIT_ENTRIES_PER_TENANT: u32 = 100_000;
/// Of one tenant, between two writes to the store. More are only counted.
pub const UNSTORED_AUDIT_ENTRIES: usize = 2048;
/// The same for callers that were not let in.
pub const UNSTORED_REFUSALS: usize = 64;
/// Keeps a memory report within one message.
pub const REPORT_ROWS: usize = 10_000;

pub const DEFAULT_RETENTION: Duration = Duration::from_secs(3600);
pub const LONGEST_RETENTION: Duration = Duration::from_secs(30 * 24 * 3600);
pub const DEFAULT_LEASE: Duration = Duration::from_secs(600);
pub const SHORTEST_LEASE: Duration = Duration::from_millis(100);
pub const LONGEST_LEASE: Duration = Duration::from_secs(24 * 3600);
pub const DEFAULT_RESERVATION_WAIT: Duration = Duration::from_secs(600);
/// Ten years, which any clock can add.
pub const LONGEST_SETTING: Duration = Duration::from_secs(320_000_000);
pub const DEFAULT_KERNEL_TIME: Duration = Duration::from_secs(60);
/// A transfer holds up its queue, so one that moves nothing for this long is ended.
pub const TRANSFER_STALL: Duration = Duration::from_secs(60);

/// Memory that one context's queued commands and unacknowledged replies may hold.
pub const BACKLOG_BYTES: usize = 32 << 20;
/// What any queued command or kept reply is taken to hold, besides its data.
pub const COMMAND_BYTES: usize = 512;

/// Refuses `requested` of `what` if that is more than `limit`.
pub fn check(what: &str, requested: usize, limit: usize) -> Result<()> {
    if requested <= limit { Ok(()) } else { Err(exceeded(what, requested, limit)) }
}

pub fn exceeded(what: &str, requested: usize, limit: usize) -> Failure {
    let message = format!("the limit on {what} is {limit}, and this would make {requested}");
    Failure::new(ErrorReason::LimitExceeded, message)
        .with("limit", limit)
        .with("requested", requested)
}

pub fn is_name(text: &str) -> bool {
    text.len() <= NAME_BYTES && !text.contains(char::is_control)
}

pub fn check_name(field: &str, text: &str) -> Result<()> {
    is_name(text).then_some(()).ok_or_else(|| {
        invalid(field, format!("has at most {NAME_BYTES} bytes, and no control characters"))
    })
}
