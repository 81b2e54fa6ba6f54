//! The one ordered line of calls from all of a program's threads to a device's worker.
//!
//! A caller only appends a record. A thread of the line's own sends what has gathered, so that
//! launching costs the program no system call. A question is sent at once by its caller, who then
//! waits without the lock.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};
use remgpu_client::proto::v1;
use remgpu_client::{Blocking, raw};
use remgpu_cuda_calls::Library;
use remgpu_cuda_calls::wire::{self, Answer, Argument, Awaited, Outcome, Record, Rows};

use super::held::{Held, is_out_of_order};
use super::progress::{Moment, Progress};
use crate::host::Pointer;
use crate::stats;
use crate::status::{Result, Status, ensure};

/// A batch of this size is sent by the caller that fills it.
const FULL_BYTES: usize = 256 << 10;
/// The least time between two batches. It is about what one costs the server.
const BATCH_PAUSE: Duration = Duration::from_micros(25);
/// After this long without a batch the device may be idle, so a caller sends its record itself.
const QUIET: Duration = Duration::from_micros(300);
/// What an answer may take besides its outputs, and for each outcome.
const ANSWER_BYTES: usize = 4096;
const OUTCOME_BYTES: usize = 16;
/// For a kernel's layout: eight bytes for each of up to this many parameters.
const MOST_PARAMETERS: usize = 8192;

type Question = raw::Started<v1::RunCudaRequest>;

/// Rows in the program's memory.
#[derive(Clone, Copy)]
pub struct HostRows {
    pub start: Pointer,
    pub pitch: u64,
}

/// A download that has been asked for, and where its data goes.
pub struct Download {
    question: Question,
    rows: Rows,
    to: HostRows,
    moment: Moment,
}

pub struct Line {
    pub context: raw::Context,
    /// What kernels and libraries have printed in the worker.
    printed: raw::PrintfCapture,
    pub(super) state: Mutex<State>,
    /// Signalled when nothing is held back any longer.
    pub(super) is_released: Condvar,
    /// Keeps batches in order. It is taken under `state`, which callers can then have during a send.
    sending: Mutex<()>,
    has_unsent: AtomicBool,
    sender: OnceLock<Thread>,
    /// As in CUDA, a failure of the context is the outcome of every later call.
    failure: OnceLock<Status>,
    /// Those that nobody waits for, oldest first.
    downloads: Mutex<Vec<Download>>,
}

#[derive(Default)]
pub(super) struct State {
    pub unsent: Vec<u8>,
    batches: u64,
    last_batch: Option<Instant>,
    progress: Progress,
    pub held: Held,
}

impl Line {
    pub(super) fn start(context: raw::Context) -> Result<&'static Self> {
        let line: &'static Self = Box::leak(Box::new(Self {
            printed: context.capture_printf(),
            context,
            state: Mutex::default(),
            is_released: Condvar::new(),
            sending: Mutex::default(),
            has_unsent: AtomicBool::new(false),
            sender: OnceLock::new(),
            failure: OnceLock::new(),
            downloads: Mutex::default(),
        }));
        let sender = spawn("remgpu-cuda", || line.keep_sending())?;
        line.sender.get_or_init(|| sender);
        Ok(line)
    }

    pub fn check(&self) -> Result {
        self.failure.get().map_or(Ok(()), |&status| Err(status))
    }

    /// The first failure stands.
    pub fn fail(&self, cause: impl Into<Status>) -> Status {
        self.show_printed();
        *self.failure.get_or_init(|| cause.into())
    }

    /// Appends records, which will travel in one batch. None of them may have an answer.
    pub fn push(&self, records: &[Record<'_>]) -> Result {
        self.push_counted(records).map(drop)
    }

    /// As `push`. Returns the moment just after their work.
    pub fn push_counted(&self, records: &[Record<'_>]) -> Result<Moment> {
        self.check()?;
        let mut state = self.state.lock();
        state.append(records);
        let moment = state.progress.now();
        self.send_soon(state).map(|()| moment)
    }

    /// As `push`, for a record that is encoded already and starts no work.
    pub fn push_encoded(&self, record: &[u8]) -> Result {
        self.check()?;
        let mut state = self.state.lock();
        state.tail().extend_from_slice(record);
        stats::note_bytes(record.len());
        self.send_soon(state)
    }

    /// Sends records, and waits for the outcomes of those that have one.
    pub fn ask(&self, records: &[Record<'_>]) -> Result<Vec<Outcome>> {
        let (question, _) = self.put_question(records)?;
        self.hear(question)
    }

    /// Waits until some work has finished, and what it has downloaded is in place.
    pub fn wait(&self, awaited: Awaited) -> Result {
        let (question, moment) = self.put_question(&[Record::Wait(awaited)])?;
        Status::check(self.hear(question)?.pop().ok_or(Status::UNKNOWN)?.status)?;
        match awaited {
            Awaited::Device => self.note_finished(None, moment),
            Awaited::Stream(stream) => self.note_finished(Some(stream), moment),
            Awaited::Event(_) => {}
        }
        Ok(())
    }

    /// A stream's work up to a moment has finished. `None` stands for every stream.
    pub fn note_finished(&self, stream: Option<u64>, moment: Moment) {
        // A callback's own wait goes ahead of work that has been counted already.
        if !is_out_of_order() {
            self.progress(|known| known.finish(stream, moment));
        }
    }

    /// What is known of the streams' work.
    pub fn progress<T>(&self, look: impl FnOnce(&mut Progress) -> T) -> T {
        look(&mut self.state.lock().progress)
    }

    /// Starts a download. Its data is in place once `land` or any later wait for it has returned.
    pub fn download(&self, rows: Rows, to: HostRows) -> Result<Download> {
        let (question, moment) = self.put_question(&[Record::Download(rows)])?;
        Ok(Download { question, rows, to, moment })
    }

    /// Waits for the downloads of one copy. They travel together, and so take one round trip.
    pub fn land(&self, downloads: Vec<Download>) -> Result {
        let mut last = None;
        for Download { question, rows, to, moment } in downloads {
            let response = stats::waiting(last.is_none().into(), || question.response().wait());
            let outcomes = self.read(response)?;
            // Earlier downloads to the same place come first.
            self.land_answered()?;
            store(&outcomes, rows, to)?;
            last = Some((rows.stream, moment));
        }
        if let Some((stream, moment)) = last {
            self.note_finished(Some(stream), moment);
        }
        Ok(())
    }

    /// Leaves downloads for whoever next finds them finished.
    pub fn land_later(&self, downloads: Vec<Download>) -> Result {
        self.downloads.lock().extend(downloads);
        self.land_answered()
    }

    /// The streams whose unfinished downloads write any of this memory.
    pub fn streams_writing(&self, start: Pointer, bytes: u64) -> Vec<u64> {
        let overlaps = |Download { rows, to, .. }: &&Download| {
            let end = to.start.plus(to.pitch * u64::from(rows.count - 1) + u64::from(rows.width));
            to.start.0 < start.plus(bytes).0 && start.0 < end.0
        };
        let mut streams: Vec<_> = self
            .downloads
            .lock()
            .iter()
            .filter(overlaps)
            .map(|download| download.rows.stream)
            .collect();
        streams.dedup();
        streams
    }

    /// The lock is held throughout, so no other thread's wait returns while data is half in place.
    fn land_answered(&self) -> Result {
        let mut downloads = self.downloads.lock();
        for Download { question, rows, to, .. } in
            downloads.extract_if(.., |each| each.question.is_answered())
        {
            let outcomes = self.read(question.response().wait())?;
            store(&outcomes, rows, to).map_err(|status| {
                self.fail(
                    status
                        .because(format_args!("a copy to the host failed with error {}", status.0)),
                )
            })?;
        }
        Ok(())
    }

    fn put_question(&self, records: &[Record<'_>]) -> Result<(Question, Moment)> {
        let mut state = self.state.lock();
        self.wait_until_released(&mut state);
        self.check()?;
        state.append(records);
        let answer_bytes = ANSWER_BYTES + records.iter().map(outcome_bytes).sum::<usize>();
        let request = self.next_batch(&mut state, answer_bytes);
        let moment = state.progress.now();
        let _in_order = self.sending.lock();
        drop(state);
        let question = self.context.start(request).wait().map_err(|error| self.fail(error))?;
        Ok((question, moment))
    }

    fn hear(&self, question: Question) -> Result<Vec<Outcome>> {
        let outcomes = self.read(stats::round_trip(question.response()))?;
        self.land_answered().map(|()| outcomes)
    }

    fn read(&self, response: remgpu_client::Result<v1::RunCudaResponse>) -> Result<Vec<Outcome>> {
        let bytes = response.map_err(|error| self.fail(error))?.answer;
        stats::note_bytes(bytes.len());
        self.show_printed();
        let answer: Answer = wire::decode(&mut &bytes[..]).map_err(|_| {
            self.fail(Status::UNKNOWN.because("the server's answer cannot be read"))
        })?;
        let Some((function, status)) = answer.late_failure else { return Ok(answer.outcomes) };
        let is_driver = Library::of_function(&function) == Library::Driver;
        Err(self.fail(Status(if is_driver { status } else { Status::LAUNCH_FAILED.0 }).because(format_args!(
            "{function} failed on the server with status {status} after its caller had gone on, so this device cannot be used further"
        ))))
    }

    /// Through C's own standard output, as the driver does, so that it keeps its place among the
    /// program's lines.
    fn show_printed(&self) {
        unsafe extern "C" {
            static stdout: *mut libc::FILE;
        }
        let text = self.printed.take();
        if !text.is_empty() {
            // SAFETY: the text has that many bytes, and the C library locks the stream.
            unsafe {
                libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout);
                libc::fflush(stdout);
            }
        }
    }

    pub(super) fn send_soon(&self, state: MutexGuard<'_, State>) -> Result {
        let is_first = !self.has_unsent.swap(true, Ordering::Release);
        let ends_quiet = is_first && state.last_batch.is_none_or(|sent| sent.elapsed() > QUIET);
        if ends_quiet || state.unsent.len() >= FULL_BYTES {
            return self.send_unsent(state);
        }
        drop(state);
        if let Some(sender) = self.sender.get().filter(|_| is_first) {
            sender.unpark();
        }
        Ok(())
    }

    /// Blocks while the connection is behind, which in turn holds up the callers.
    fn send_unsent(&self, mut state: MutexGuard<'_, State>) -> Result {
        if state.unsent.is_empty() {
            self.has_unsent.store(false, Ordering::Relaxed);
            return Ok(());
        }
        let request = self.next_batch(&mut state, 0);
        let _in_order = self.sending.lock();
        drop(state);
        stats::waiting(0, || self.context.send(request).wait()).map_err(|error| self.fail(error))
    }

    fn next_batch(&self, state: &mut State, answer_bytes: usize) -> v1::RunCudaRequest {
        self.has_unsent.store(false, Ordering::Relaxed);
        state.batches += 1;
        state.last_batch = Some(Instant::now());
        v1::RunCudaRequest {
            batch: state.batches,
            calls: std::mem::replace(&mut state.unsent, Vec::with_capacity(4096)),
            answer_bytes: u32::try_from(answer_bytes).unwrap_or(u32::MAX),
            ..Default::default()
        }
    }

    fn keep_sending(&self) {
        let spin = remgpu_reactor::spin_time();
        let mut last_batch = Instant::now();
        while self.check().is_ok() {
            let since = last_batch.elapsed();
            if self.has_unsent.load(Ordering::Acquire) && since >= BATCH_PAUSE {
                let _ = self.send_unsent(self.state.lock());
                last_batch = Instant::now();
            } else if since < spin {
                thread::yield_now();
            } else if self.has_unsent.load(Ordering::Acquire) {
                thread::sleep(BATCH_PAUSE);
            } else {
                thread::park();
                last_batch = Instant::now() - BATCH_PAUSE;
            }
        }
    }
}

impl State {
    fn append(&mut self, records: &[Record<'_>]) {
        for record in records {
            match record {
                Record::Call(wire::Call { stream: Some(stream), .. })
                | Record::Launch(wire::Launch { stream, .. })
                | Record::Download(Rows { stream, .. }) => self.progress.add_work(*stream, false),
                Record::Upload(rows, _) => self.progress.add_work(rows.stream, true),
                _ => {}
            }
        }
        let tail = self.tail();
        let before = tail.len();
        for record in records {
            wire::encode(record, tail);
        }
        stats::note_bytes(tail.len() - before);
    }

    fn tail(&mut self) -> &mut Vec<u8> {
        self.held.tail().unwrap_or(&mut self.unsent)
    }
}

/// The most that a record adds to its batch's answer.
fn outcome_bytes(record: &Record<'_>) -> usize {
    let output = |argument: &Argument| match argument {
        Argument::Output(bytes) => OUTCOME_BYTES + bytes.len(),
        _ => 0,
    };
    OUTCOME_BYTES
        + match record {
            Record::Call(call) => call.arguments.iter().map(output).sum(),
            Record::Download(rows) => rows.bytes(),
            Record::Describe { .. } => 8 * MOST_PARAMETERS,
            _ => 0,
        }
}

fn store(outcomes: &[Outcome], rows: Rows, to: HostRows) -> Result {
    let outcome = outcomes.first().ok_or(Status::UNKNOWN)?;
    Status::check(outcome.status)?;
    ensure(outcome.output(0).len() == rows.bytes(), Status::UNKNOWN)?;
    let mut numbered = (0..).zip(outcome.output(0).chunks(rows.width as usize));
    numbered.try_for_each(|(row, data)| to.start.plus(row * to.pitch).store(data))
}

pub(super) fn spawn(name: &str, run: impl FnOnce() + Send + 'static) -> Result<Thread> {
    let started = thread::Builder::new().name(name.into()).spawn(run);
    let refuse =
        |cause| Status::UNAVAILABLE.because(format_args!("cannot start a thread: {cause}"));
    Ok(started.map_err(refuse)?.thread().clone())
}
