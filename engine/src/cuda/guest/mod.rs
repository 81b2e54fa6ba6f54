//! Inside a worker: makes a guest's calls, in order, on one thread.
//!
//! That thread never waits for the device on a guest's behalf. A wait or a download becomes an
//! event, and its batch is answered when a later poll finds the event complete. So one of the
//! program's threads cannot hold up another.
//!
//! Arguments are the client's own, and nothing here can check the memory that they name. The
//! sandbox is what protects everyone else.

mod answers;
mod calls;
mod copies;
mod events;
mod launches;
mod objects;
mod turn;

use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::time::{Duration, Instant};
use std::{ptr, thread};

use remgpu_cuda_calls::wire::{self, Awaited, Outcome, Record};

use super::driver::{Context, RawStream};
use super::memory::CudaMemory;
use super::status::{Status, cu_status};
use crate::channel::Channel;
use crate::guest::{GuestSetup, Order, Report};
use crate::sandbox;
use answers::{Answers, Slot};
use calls::{Frame, Libraries};
use copies::Copies;
use events::Events;
use launches::Layouts;
use objects::Objects;
use turn::Turn;

/// How often a thread that no longer polls looks at a busy device.
const NAP: Duration = Duration::from_micros(100);
/// How often a polling thread sees to its turn. That takes system calls, which delay answers.
const TEND_EVERY: Duration = Duration::from_micros(50);

/// Why a guest can be served no longer.
enum Stop {
    /// The server has gone.
    Channel(io::Error),
    Fault(Status),
    Malformed(String),
}

impl From<io::Error> for Stop {
    fn from(cause: io::Error) -> Self {
        Self::Channel(cause)
    }
}

type Flow<T = ()> = Result<T, Stop>;

struct Guest<'a> {
    context: Context,
    memory: &'a CudaMemory,
    /// Reports go back on this one.
    orders: Channel,
    spin: [Duration; 2],
    /// When an order last came, or something last finished.
    last_news: Instant,
    /// Carries no work. Waiting for an event in it has the driver write out what kernels printed.
    idle_stream: RawStream,
    objects: Objects,
    libraries: Libraries,
    /// Those whose memory lasts to the end of the current batch.
    frames_of_batch: Vec<Frame>,
    layouts: Layouts,
    events: Events,
    copies: Copies,
    answers: Answers,
    turn: Turn,
}

pub(super) fn serve(context: Context, memory: &CudaMemory, setup: GuestSetup) -> io::Result<()> {
    let GuestSetup { mut orders, turns, libraries, spin } = setup;
    // Most workers never have a guest, and take nothing for one.
    let first = orders.receive()?;
    let mut guest = Guest {
        context,
        memory,
        orders,
        spin,
        last_news: Instant::now(),
        idle_stream: RawStream::new(context).map_err(io::Error::other)?,
        objects: Objects::default(),
        libraries: Libraries::new(libraries),
        frames_of_batch: Vec::new(),
        layouts: Layouts::default(),
        events: Events::default(),
        copies: Copies::new(context),
        answers: Answers::default(),
        turn: Turn::new(turns),
    };
    let Err(stop) = guest.run(first);
    let report = match stop {
        Stop::Channel(cause) => return Err(cause),
        Stop::Malformed(cause) => Report::Malformed(cause),
        Stop::Fault(status) => {
            // SAFETY: it takes no arguments. This has the driver print a failed assertion.
            unsafe { cu_status!(cuCtxSynchronize()) };
            sandbox::flush_c_output();
            Report::Faulted(status.0, status.to_string())
        }
    };
    guest.orders.send(&report)?;
    // The server ends this process next. Freeing things first could hang in the driver.
    std::mem::forget(guest);
    Ok(())
}

impl Guest<'_> {
    fn run(&mut self, first: Order) -> Flow<std::convert::Infallible> {
        let mut next = Some(first);
        let mut last_tended = Instant::now();
        loop {
            match next {
                Some(order) => {
                    self.obey(order)?;
                    self.last_news = Instant::now();
                    self.send_answers()?;
                }
                None if self.is_polling() && last_tended.elapsed() < TEND_EVERY => {
                    self.send_answers()?;
                }
                None => {
                    self.send_answers()?;
                    self.tend_idle_turn()?;
                    self.pause(true);
                    last_tended = Instant::now();
                }
            }
            next = self.orders.try_receive()?;
        }
    }

    fn obey(&mut self, order: Order) -> Flow {
        let (answer_as, records) = match order {
            Order::Batch { answer_as, records } => (answer_as, records),
            Order::Image { object, bytes } => {
                self.objects.extend_image(object, &bytes);
                return Ok(());
            }
        };
        let mut slots = Vec::new();
        let mut rest = &records[..];
        while !rest.is_empty() {
            let record = wire::decode(&mut rest)
                .map_err(|cause| Stop::Malformed(format!("a batch cannot be read: {cause}")))?;
            slots.extend(self.perform(record)?);
        }
        self.frames_of_batch.clear();
        match answer_as {
            Some(number) => self.answers.add(number, slots),
            None if slots.is_empty() => {}
            None => return Err(Stop::Malformed("a question is in an unanswered batch".into())),
        }
        Ok(())
    }

    /// Returns the record's part of the answer, if it has one.
    fn perform(&mut self, record: Record<'_>) -> Flow<Option<Slot>> {
        let outcome = match record {
            Record::Call(call) => {
                let outcome = self.call(&call)?;
                if !call.is_answered {
                    self.note(call.function, call.stream, outcome.status);
                    return Ok(None);
                }
                outcome
            }
            Record::Launch(launch) => {
                let status =
                    self.as_work(launch.stream, |guest, stream| guest.launch(&launch, stream))?;
                if !launch.is_answered {
                    self.note("cuLaunchKernel", Some(launch.stream), status.0);
                    return Ok(None);
                }
                Outcome::of(status.0)
            }
            Record::Upload(rows, data) => {
                copies::check(rows, data.len())?;
                let status =
                    self.as_work(rows.stream, |guest, stream| guest.upload(rows, data, stream))?;
                self.note("cuMemcpyHtoD", Some(rows.stream), status.0);
                return Ok(None);
            }
            Record::Download(rows) => return self.download(rows).map(Some),
            Record::Wait(awaited) => return self.wait(awaited).map(Some),
            Record::Forget(object) => {
                self.objects.forget(object);
                self.layouts.forget(object);
                return Ok(None);
            }
            Record::Describe { function } => self.describe(function),
            Record::Use { file } => {
                self.give_up_idle_turn()?;
                self.libraries.load(file)
            }
            Record::PlaceMemory { first, bytes } => {
                let placed = self.memory.allocator.place(first, bytes);
                Outcome::of(placed.map_or(Status::MISSING.0, |()| 0))
            }
        };
        Ok(Some(Slot::Ready(outcome)))
    }

    /// Keeps the failure of a record that is not answered for the next one that is.
    fn note(&mut self, function: &str, stream: Option<u64>, status: i32) {
        if status != 0 {
            let stream = stream.and_then(|stream| self.objects.get(stream).ok());
            let is_captured = stream.is_some_and(|stream| stream != 0 && !turn::can_mark(stream));
            self.answers.note_late_failure(function, status, is_captured);
        }
    }

    fn wait(&mut self, awaited: Awaited) -> Flow<Slot> {
        let events = match awaited {
            Awaited::Event(object) => {
                self.objects.get(object).map(|raw| vec![events::borrowed(raw)])
            }
            Awaited::Stream(object) => {
                let stream = self.objects.get(object);
                stream.and_then(|stream| self.events.record(stream)).map(|event| vec![event])
            }
            Awaited::Device => {
                self.mark()?;
                let last = self.events.record(crate::address::address(self.idle_stream.raw));
                last.map(|last| self.turn.unfinished().chain([last]).collect())
            }
        };
        match events {
            Ok(events) => Ok(Slot::Waiting(events)),
            Err(status) => Ok(Slot::Ready(Outcome::of(events::unless_fatal(status)?.0))),
        }
    }

    fn send_answers(&mut self) -> Flow {
        for (number, answer) in self.answers.take_complete()? {
            self.orders.send(&Report::Answer(number, answer))?;
            self.last_news = Instant::now();
        }
        Ok(())
    }

    fn is_busy(&self) -> bool {
        self.turn.is_held() || !self.answers.is_empty()
    }

    fn is_polling(&self) -> bool {
        self.last_news.elapsed() < self.spin[usize::from(self.is_busy())]
    }

    /// Lets a moment pass: at first by polling, and later asleep.
    fn pause(&self, wakes_for_orders: bool) {
        if self.is_polling() {
            return thread::yield_now();
        }
        // The longer something has taken, the less a late answer matters.
        let nap = NAP.max(self.last_news.elapsed() / 256).min(NAP * 100);
        let timeout = libc::timespec { tv_sec: 0, tv_nsec: nap.subsec_nanos().into() };
        let mut sockets = [&self.turn.orders, &self.orders].map(|channel| libc::pollfd {
            fd: channel.as_fd().as_raw_fd(),
            events: libc::POLLIN,
            revents: 0,
        });
        let count = 1 + libc::nfds_t::from(wakes_for_orders);
        let timeout = if self.is_busy() { &raw const timeout } else { ptr::null() };
        // SAFETY: the pointers are to locals. If it is interrupted, the caller only looks sooner.
        unsafe { libc::ppoll(sockets.as_mut_ptr(), count, timeout, ptr::null()) };
    }
}
