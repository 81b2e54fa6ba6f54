//! Sizes that the protocol fixes.

/// The largest encoded message.
pub const MAX_MESSAGE_BYTES: usize = 4 << 20;
/// The most data in one `Allocate`, `Write` or `Read`, or in one chunk of a transfer.
pub const MAX_INLINE_BYTES: usize = 1 << 20;
/// How many commands a client may have sent but not yet seen accepted.
pub const WINDOW_COMMANDS: usize = 4096;
/// The same window in encoded bytes.
pub const WINDOW_BYTES: usize = 8 << 20;
/// Clients choose handles below this; the server's are at or above it.
pub const FIRST_SERVER_HANDLE: u64 = 1 << 48;
/// How many dimensions a buffer may have.
pub const BUFFER_DIMENSIONS: std::ops::RangeInclusive<usize> = 1..=4;
/// The label that only the server sets: whose credential opened a context or submitted a job.
pub const PERSON_LABEL: &str = "remgpu/person";

/// HTTP/2 flow-control window of one stream. The default halves a transfer's rate.
#[doc(hidden)]
pub const STREAM_WINDOW_BYTES: u32 = 4 << 20;
/// HTTP/2 window of one connection: a stalled stream must leave room for lease renewals.
#[doc(hidden)]
pub const CONNECTION_WINDOW_BYTES: u32 = 4 * STREAM_WINDOW_BYTES;
/// HTTP/2 frame size.
#[doc(hidden)]
pub const FRAME_BYTES: u32 = 256 << 10;

/// What a client sends on the Unix socket, in place of HTTP/2's preface, to pass a descriptor.
pub const DESCRIPTOR_PREFACE: &[u8; 8] = b"REMGPUFD";
