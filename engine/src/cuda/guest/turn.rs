//! A guest's turns on the device, and the marks that show how far its work has got.
//!
//! A mark is an event in each stream that has had work since the last mark. A turn ends only when
//! every mark has passed, which is what lets the server measure and share the device's time.

use std::collections::VecDeque;
use std::rc::Rc;
use std::time::{Duration, Instant};

use cudarc::driver::sys::{self, CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE};

use super::events::{Event, unless_fatal};
use super::{Flow, Guest};
use crate::address::pointer;
use crate::channel::Channel;
use crate::cuda::status::{Status, cu_status};
use crate::guest::{Report, TurnOrder};

/// How many launches a mark follows. An event between two kernels costs about a microsecond.
const LAUNCHES_PER_MARK: usize = 64;
/// While others want the device, so that a turn can end soon after it is asked to.
const CONTENDED_LAUNCHES_PER_MARK: usize = 8;
const CONTENDED_MARKS_IN_FLIGHT: usize = 2;
/// The last few launches are marked once nothing has come for this long.
const TAIL: Duration = Duration::from_micros(500);
/// A program that has just read a result is usually about to go on. If it lost its turn each time,
/// it would get no more than every other turn, whatever its weight.
const GRACE: Duration = Duration::from_millis(2);
const REPORT_PROGRESS_EVERY: Duration = Duration::from_millis(50);

pub(super) struct Turn {
    pub orders: Channel,
    is_held: bool,
    is_contended: bool,
    must_yield: bool,
    /// The streams that have had work since the last mark, and how much.
    unmarked: Vec<u64>,
    launches: usize,
    /// Those that have not been seen to pass, oldest first.
    marks: VecDeque<Vec<Rc<Event>>>,
    last_report: Instant,
}

/// An event in a stream that is being captured would become part of the graph.
pub(super) fn can_mark(stream: u64) -> bool {
    let mut capture: sys::CUstreamCaptureStatus = CU_STREAM_CAPTURE_STATUS_NONE;
    // SAFETY: the second pointer is to a local, which gets one of the enum's three values.
    let status = unsafe { cu_status!(cuStreamIsCapturing(pointer(stream), &mut capture)) };
    status.success().is_ok() && capture == CU_STREAM_CAPTURE_STATUS_NONE
}

impl Turn {
    pub fn new(orders: Channel) -> Self {
        Self {
            orders,
            is_held: false,
            is_contended: false,
            must_yield: false,
            unmarked: Vec::new(),
            launches: 0,
            marks: VecDeque::new(),
            last_report: Instant::now(),
        }
    }

    pub fn is_held(&self) -> bool {
        self.is_held
    }

    pub fn unfinished(&self) -> impl Iterator<Item = Rc<Event>> {
        self.marks.iter().flatten().cloned()
    }

    fn hear(&mut self) -> Flow {
        while let Some(order) = self.orders.try_receive()? {
            match order {
                TurnOrder::Go { is_contended } => {
                    self.is_held = true;
                    self.is_contended = is_contended;
                    self.must_yield = false;
                }
                TurnOrder::Yield => self.must_yield = true,
            }
        }
        Ok(())
    }
}

impl Guest<'_> {
    /// Starts work in a stream, once the guest has a turn.
    pub(super) fn as_work(
        &mut self,
        stream: u64,
        start: impl FnOnce(&mut Self, u64) -> Status,
    ) -> Flow<Status> {
        let stream = match self.objects.get(stream) {
            Ok(stream) => stream,
            Err(missing) => return Ok(missing),
        };
        self.before_work(stream)?;
        unless_fatal(start(self, stream))
    }

    pub(super) fn before_work(&mut self, stream: u64) -> Flow {
        let turn = &self.turn;
        let most = if turn.is_contended { CONTENDED_LAUNCHES_PER_MARK } else { LAUNCHES_PER_MARK };
        if turn.launches >= most {
            self.mark()?;
            self.retire_marks()?;
            self.turn.hear()?;
            if self.turn.is_contended {
                self.wait_until(|turn| turn.marks.len() <= CONTENDED_MARKS_IN_FLIGHT)?;
            }
        }
        if !self.turn.is_held {
            self.orders.send(&Report::WantsTurn)?;
        } else if self.turn.must_yield {
            self.drain()?;
            self.end_turn(true)?;
        }
        self.wait_until(|turn| turn.is_held)?;
        if !self.turn.unmarked.contains(&stream) {
            self.turn.unmarked.push(stream);
        }
        self.turn.launches += 1;
        Ok(())
    }

    /// Makes the next work start a new mark. It is for work that may be very long, such as a graph.
    pub(super) fn count_as_long(&mut self) {
        self.turn.launches = LAUNCHES_PER_MARK;
    }

    /// For a stream that is about to be destroyed or captured.
    pub(super) fn fence(&mut self, stream: u64) -> Flow {
        self.mark()?;
        self.turn.unmarked.retain(|&other| other != stream);
        Ok(())
    }

    pub(super) fn mark(&mut self) -> Flow {
        let mut mark = Vec::new();
        for stream in self.turn.unmarked.extract_if(.., |stream| can_mark(*stream)) {
            match self.events.record(stream) {
                Ok(event) => mark.push(event),
                Err(status) => drop(unless_fatal(status)?),
            }
        }
        self.turn.launches = 0;
        self.turn.marks.extend((!mark.is_empty()).then_some(mark));
        Ok(())
    }

    /// For when no order is waiting.
    pub(super) fn tend_idle_turn(&mut self) -> Flow {
        self.turn.hear()?;
        if !self.turn.is_held {
            return Ok(());
        }
        if self.turn.launches > 0 && (self.turn.must_yield || self.last_news.elapsed() > TAIL) {
            self.mark()?;
        }
        self.retire_marks()?;
        let is_finished = self.turn.launches == 0 && self.turn.marks.is_empty();
        if is_finished && (self.turn.must_yield || self.last_news.elapsed() > GRACE) {
            self.end_turn(false)?;
        }
        Ok(())
    }

    /// For just before a call that may keep this thread for long, such as one that compiles.
    pub(super) fn give_up_idle_turn(&mut self) -> Flow {
        if self.turn.is_held {
            self.mark()?;
            self.retire_marks()?;
            if self.turn.marks.is_empty() {
                self.end_turn(false)?;
            }
        }
        Ok(())
    }

    fn end_turn(&mut self, wants_another: bool) -> Flow {
        self.turn.is_held = false;
        Ok(self.orders.send(&Report::TurnEnded { wants_another })?)
    }

    fn drain(&mut self) -> Flow {
        self.mark()?;
        self.wait_until(|turn| turn.marks.is_empty())
    }

    /// Earlier batches are still answered meanwhile.
    fn wait_until(&mut self, is_done: impl Fn(&Turn) -> bool) -> Flow {
        if !is_done(&self.turn) {
            self.last_news = Instant::now();
        }
        while !is_done(&self.turn) {
            self.pause(false);
            self.turn.hear()?;
            self.retire_marks()?;
            self.send_answers()?;
        }
        Ok(())
    }

    fn retire_marks(&mut self) -> Flow {
        while let Some(mark) = self.turn.marks.front() {
            for event in mark {
                if event.outcome()?.is_none() {
                    return Ok(());
                }
            }
            self.turn.marks.pop_front();
            self.last_news = Instant::now();
            if self.turn.last_report.elapsed() > REPORT_PROGRESS_EVERY {
                self.turn.last_report = self.last_news;
                self.orders.send(&Report::Progress)?;
            }
        }
        Ok(())
    }
}
