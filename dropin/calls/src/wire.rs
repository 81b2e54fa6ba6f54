//! The encoding of calls. A batch is [`Record`]s one after another, each in postcard's format.
//!
//! A released library must work with later workers. So variants are only ever added, at the end of
//! their enum, and each addition raises [`ENCODING`].
//!
//! Streams, events, handles and the like are *objects*. The client numbers them, so that making one
//! needs no answer, and the worker keeps what each number stands for. Object 0 is the null pointer,
//! and so also the default stream.

use serde::{Deserialize, Serialize};

/// The newest version of this encoding.
pub const ENCODING: u32 = 1;
/// The most data in one [`Record::Upload`] or [`Record::Download`].
pub const COPY_BYTES: usize = 1 << 20;

/// One thing for a worker to do.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Record<'a> {
    /// Calls a function of the table.
    Call(#[serde(borrow)] Call<'a>),
    /// Launches a kernel.
    Launch(#[serde(borrow)] Launch<'a>),
    /// Asks for a kernel's parameters. The output has each one's offset and size, as two `u32`.
    Describe {
        /// The object of a `CUfunction`.
        function: u64,
    },
    /// Copies rows, which have no gaps between them here, to the device.
    Upload(Rows, #[serde(with = "serde_bytes")] &'a [u8]),
    /// Copies rows from the device. They are its output.
    Download(Rows),
    /// Is answered once some work has finished.
    Wait(Awaited),
    /// Chooses the version of a library that later calls go to.
    Use {
        /// The library's file, as in `libcudnn.so.9`.
        file: &'a str,
    },
    /// Asks that later allocations lie in a range which means nothing else to the client.
    PlaceMemory {
        /// The range's start.
        first: u64,
        /// Its length.
        bytes: u64,
    },
    /// Ends an object's number.
    Forget(u64),
}

/// A call of a function that returns a status.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Call<'a> {
    /// Its symbol.
    pub function: &'a str,
    /// In the function's order.
    pub arguments: Vec<Argument>,
    /// The stream in which it starts work on the device, if it does.
    pub stream: Option<u64>,
    /// Whether its outcome is wanted. Otherwise a failure is reported late.
    pub is_answered: bool,
}

/// How a worker makes one argument.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Argument {
    /// An integer, or an address on the device.
    Value(u64),
    /// The bits of a `float` or a `double`.
    Real(u64),
    /// What an object stands for.
    Object(u64),
    /// A pointer to where the function puts what this new object stands for.
    New(u64),
    /// The worker's `CUdevice`.
    Device,
    /// A pointer to these bytes, in which each link is first stored at its offset.
    Input(#[serde(with = "serde_bytes")] Vec<u8>, Vec<(u32, Link)>),
    /// A pointer to these bytes, which come back as an output.
    Output(#[serde(with = "serde_bytes")] Vec<u8>),
    /// A pointer to this many bytes for the function's own use.
    Scratch(u64),
}

/// A pointer within an [`Argument::Input`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Link {
    /// What an object stands for.
    Object(u64),
    /// A pointer to these bytes, which last to the end of the batch.
    Bytes(#[serde(with = "serde_bytes")] Vec<u8>),
}

/// A launch of a kernel.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Launch<'a> {
    /// The object of a `CUfunction`.
    pub function: u64,
    /// The object of its stream.
    pub stream: u64,
    /// In blocks.
    pub grid: [u32; 3],
    /// In threads.
    pub block: [u32; 3],
    /// Dynamic shared memory.
    pub shared_bytes: u32,
    /// An array of `CUlaunchAttribute`.
    #[serde(with = "serde_bytes")]
    pub attributes: &'a [u8],
    /// Each at its offset.
    #[serde(with = "serde_bytes")]
    pub parameters: &'a [u8],
    /// As for a [`Call`].
    pub is_answered: bool,
}

/// Device memory that a copy covers.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Rows {
    /// The object of the copy's stream.
    pub stream: u64,
    /// Of the first row.
    pub address: u64,
    /// From one row's start to the next's.
    pub pitch: u64,
    /// The bytes in each.
    pub width: u32,
    /// How many there are.
    pub count: u32,
}

impl Rows {
    /// Their bytes, without the gaps.
    pub fn bytes(&self) -> usize {
        (self.width as usize).saturating_mul(self.count as usize)
    }
}

/// What a [`Record::Wait`] waits for.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Awaited {
    /// All earlier work.
    Device,
    /// Earlier work in a stream.
    Stream(u64),
    /// An event's last recording.
    Event(u64),
}

/// The answer to a batch.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    /// The first unanswered record that has failed since the last answer: its function and status.
    pub late_failure: Option<(String, i32)>,
    /// One for each answered record, in order.
    pub outcomes: Vec<Outcome>,
}

/// What came of one record.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// In the terms of the function's library. 0 is success.
    pub status: i32,
    /// One for each [`Argument::Output`]. A [`Record::Use`] that fails has the reason here.
    pub outputs: Vec<serde_bytes::ByteBuf>,
}

impl Outcome {
    /// One without outputs.
    pub fn of(status: i32) -> Self {
        Self { status, outputs: Vec::new() }
    }

    /// One with a single output.
    pub fn with(status: i32, output: Vec<u8>) -> Self {
        Self { status, outputs: vec![output.into()] }
    }

    /// An output's bytes, or none if it lacks that one.
    pub fn output(&self, index: usize) -> &[u8] {
        self.outputs.get(index).map_or(&[], |output| output)
    }

    /// An output of up to 8 bytes, as a little-endian number.
    pub fn number(&self, index: usize) -> u64 {
        let bytes = self.output(index).iter().take(8);
        bytes.rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
    }
}

/// Appends a record, an answer or an outcome.
pub fn encode(message: &impl Serialize, bytes: &mut Vec<u8>) {
    // These types have nothing that postcard refuses, and a vector takes any length.
    let _ = postcard::to_io(message, bytes);
}

/// Takes a record, an answer or an outcome off the front of `bytes`.
pub fn decode<'a, T: Deserialize<'a>>(bytes: &mut &'a [u8]) -> Result<T, postcard::Error> {
    let (message, rest) = postcard::take_from_bytes(bytes)?;
    *bytes = rest;
    Ok(message)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn one_of_each() -> Vec<Record<'static>> {
        let links = vec![(0, Link::Object(5)), (8, Link::Bytes(vec![7]))];
        let arguments = vec![
            Argument::Value(300),
            Argument::Real(1),
            Argument::Object(2),
            Argument::New(3),
            Argument::Device,
            Argument::Input(vec![9], links),
            Argument::Output(vec![0]),
            Argument::Scratch(4),
        ];
        let rows = Rows { stream: 1, address: 2, pitch: 3, width: 1, count: 2 };
        vec![
            Record::Call(Call { function: "f", arguments, stream: Some(6), is_answered: true }),
            Record::Launch(Launch {
                function: 1,
                stream: 2,
                grid: [3, 4, 5],
                block: [6, 7, 8],
                shared_bytes: 9,
                attributes: &[10],
                parameters: &[11],
                is_answered: false,
            }),
            Record::Describe { function: 1 },
            Record::Upload(rows, &[8, 9]),
            Record::Download(rows),
            Record::Wait(Awaited::Device),
            Record::Wait(Awaited::Stream(1)),
            Record::Wait(Awaited::Event(2)),
            Record::Use { file: "l" },
            Record::PlaceMemory { first: 1, bytes: 2 },
            Record::Forget(3),
        ]
    }

    #[rustfmt::skip]
    const FIRST_ENCODING: &[u8] = &[
        0, 1, b'f', 8, 0, 172, 2, 1, 1, 2, 2, 3, 3, 4, 5, 1, 9, 2, 0, 0, 5, 8, 1, 1, 7, 6, 1, 0, 7, 4, 1, 6, 1,
        1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 1, 10, 1, 11, 0,
        2, 1,
        3, 1, 2, 3, 1, 2, 2, 8, 9,
        4, 1, 2, 3, 1, 2,
        5, 0, 5, 1, 1, 5, 2, 2,
        6, 1, b'l',
        7, 1, 2,
        8, 3,
    ];

    #[test]
    fn the_first_encoding_is_still_read_and_written() {
        let mut rest = FIRST_ENCODING;
        for record in one_of_each() {
            assert_eq!(decode::<Record<'_>>(&mut rest).unwrap(), record);
        }
        assert!(rest.is_empty());

        let late_failure = Some(("f".into(), 1));
        let mut answer = Vec::new();
        encode(&Answer { late_failure, outcomes: vec![Outcome::with(2, vec![9])] }, &mut answer);
        assert_eq!(answer, [1, 1, b'f', 2, 1, 4, 1, 1, 9]);
    }

    #[test]
    fn a_damaged_batch_is_refused_or_read_as_other_records() {
        let mut random = fastrand::Rng::with_seed(20);
        let mut refused = 0;
        for _ in 0..20_000 {
            let mut batch = FIRST_ENCODING[..random.usize(1..=FIRST_ENCODING.len())].to_vec();
            for _ in 0..random.usize(1..4) {
                let at = random.usize(..batch.len());
                batch[at] = random.u8(..);
            }
            let mut rest = &batch[..];
            while !rest.is_empty() {
                let Ok(record) = decode::<Record<'_>>(&mut rest) else {
                    refused += 1;
                    break;
                };
                let mut again = Vec::new();
                encode(&record, &mut again);
                assert_eq!(decode::<Record<'_>>(&mut &again[..]).unwrap(), record);
            }
        }
        assert!((1000..20_000).contains(&refused), "{refused}");
    }
}
