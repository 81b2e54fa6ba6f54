//! The task between a guest's commands and its worker. Nothing that the worker sends is trusted.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use parking_lot::Mutex;
use remgpu_engine::GuestLink;
use remgpu_engine::guest::{Order, Report};
use remgpu_proto::v1;
use remgpu_proto::wire::MAX_INLINE_BYTES;
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::net::unix::{ReadHalf, WriteHalf};
use tokio::sync::mpsc;
use tokio_util::codec::LengthDelimitedCodec;

use super::{BeginWork, Delivery};
use crate::limits;
use crate::schedule::{Activity, InUse, Origin, Turns};
use crate::workers::Isolate;

/// How often a turn is reviewed while the worker has one.
const TICK: Duration = Duration::from_millis(2);
/// How often a deadline is looked at otherwise.
const SLOW_TICK: Duration = Duration::from_secs(1);
/// How often a delivery looks whether its parked worker is back.
const PARKED_TICK: Duration = Duration::from_millis(5);
/// What a report takes besides an answer.
const REPORT_BYTES: usize = 64;

/// Why the relay ends the worker.
enum End {
    Channel(io::Error),
    BadCalls(String),
    Fault(i32, String),
    Overrun(Duration),
}

impl From<io::Error> for End {
    fn from(cause: io::Error) -> Self {
        Self::Channel(cause)
    }
}

/// The commands that have been taken from the line but not answered.
#[derive(Default)]
struct Unanswered {
    /// By batch, each with the most that its answer may take.
    batches: HashMap<u64, (Origin, usize, Option<InUse>)>,
    /// One that is being written, and has no answer of the worker's to wait for.
    writing: Option<Origin>,
}

pub(super) async fn run(
    isolate: Arc<Isolate>,
    activity: Arc<Activity>,
    mut socket: UnixStream,
    mut link: GuestLink,
    turns: Turns,
    begin_work: BeginWork,
    mut deliveries: mpsc::UnboundedReceiver<(Delivery, Origin)>,
) {
    let unanswered = Mutex::default();
    let (reports, orders) = socket.split();
    let deadline = isolate.config.max_kernel_time;
    let end = tokio::select! {
        biased;
        Err(end) = listen(reports, &mut link, turns, &unanswered, &begin_work, deadline) => end,
        Err(end) = deliver(orders, &mut deliveries, &unanswered, &begin_work) => end,
    };
    match end {
        End::BadCalls(cause) => link.end_for_bad_calls(&cause),
        End::Fault(status, name) => link.end_for_fault(status, &name),
        End::Overrun(timeout) => link.end_for_overrun(timeout),
        // A worker that has died gets a moment to show how.
        End::Channel(cause) => {
            if tokio::time::timeout(SLOW_TICK, isolate.gone()).await.is_err() {
                link.end_for_failure(&cause);
            }
        }
    }
    // Commands fail only once the context has ended, and for the same reason.
    activity.ended().await;
    let Err(why) = activity.check_open() else { return };
    deliveries.close();
    let Unanswered { batches, writing } = unanswered.into_inner();
    let undelivered = std::iter::from_fn(|| Some(deliveries.try_recv().ok()?.1));
    for origin in batches.into_values().map(|(origin, ..)| origin).chain(writing).chain(undelivered)
    {
        origin.reply(Err(why.clone()), false);
    }
}

async fn deliver(
    mut socket: WriteHalf<'_>,
    deliveries: &mut mpsc::UnboundedReceiver<(Delivery, Origin)>,
    unanswered: &Mutex<Unanswered>,
    begin_work: &BeginWork,
) -> Result<(), End> {
    let mut encoded = Vec::new();
    let mut send = async |order: Order| {
        order.encode(&mut encoded)?;
        socket.write_all(&encoded).await
    };
    let mut batches_so_far = 0;
    while let Some((delivery, origin)) = deliveries.recv().await {
        unanswered.lock().writing = Some(origin);
        let mut in_use = until_on_device(begin_work).await;
        let response = match delivery {
            Delivery::Batch(v1::RunCudaRequest { batch, calls, answer_bytes, .. }) => {
                batches_so_far += 1;
                // One was refused on its way here, and what follows would compute something else.
                if batch != batches_so_far {
                    return Err(End::BadCalls(format!("batch {batches_so_far} is missing")));
                }
                let answer_as = (answer_bytes > 0).then_some(batch);
                if answer_as.is_some() {
                    let Unanswered { batches, writing } = &mut *unanswered.lock();
                    batches.extend(
                        writing
                            .take()
                            .map(|origin| (batch, (origin, answer_bytes as usize, in_use.take()))),
                    );
                }
                send(Order::Batch { answer_as, records: calls }).await?;
                v1::RunCudaResponse::default().into()
            }
            Delivery::Image { object, bytes, response } => {
                for piece in bytes.chunks(MAX_INLINE_BYTES) {
                    send(Order::Image { object, bytes: piece.into() }).await?;
                }
                *response
            }
        };
        let written = unanswered.lock().writing.take();
        if let Some(origin) = written.filter(|origin| origin.wants_reply) {
            origin.reply(Ok(response), false);
        }
    }
    Ok(())
}

/// It never gives up, since no batch can fail and let the program go on.
async fn until_on_device(begin_work: &BeginWork) -> Option<InUse> {
    loop {
        if let (in_use, None) = begin_work()? {
            return Some(in_use);
        }
        tokio::time::sleep(PARKED_TICK).await;
    }
}

async fn listen(
    socket: ReadHalf<'_>,
    link: &mut GuestLink,
    mut turns: Turns,
    unanswered: &Mutex<Unanswered>,
    begin_work: &BeginWork,
    deadline: Duration,
) -> Result<(), End> {
    let mut reports = LengthDelimitedCodec::builder()
        .little_endian()
        .max_frame_length(limits::GUEST_ANSWER_BYTES + REPORT_BYTES)
        .new_read(socket);
    let mut last_news = Instant::now();
    let mut turn_as_work = None;
    loop {
        let tick = if turns.is_working() { TICK } else { SLOW_TICK };
        tokio::select! {
            biased;
            () = turns.granted() => last_news = Instant::now(),
            report = reports.next() => {
                let bytes = report.unwrap_or_else(|| Err(io::ErrorKind::UnexpectedEof.into()))?;
                hear(Report::decode(&bytes)?, &mut turns, unanswered)?;
                last_news = Instant::now();
            }
            () = tokio::time::sleep(tick) => {
                let is_expected = turns.is_working() || !unanswered.lock().batches.is_empty();
                if !is_expected || turns.is_waiting() {
                    last_news = Instant::now();
                } else if last_news.elapsed() > deadline {
                    return Err(End::Overrun(deadline));
                }
            }
        }
        if let Some(order) = turns.review() {
            link.tell(&order)?;
        }
        let has_work = turns.is_working() || turns.is_waiting();
        if has_work != turn_as_work.is_some() {
            turn_as_work = has_work.then(begin_work).flatten();
        }
    }
}

fn hear(report: Report, turns: &mut Turns, unanswered: &Mutex<Unanswered>) -> Result<(), End> {
    match report {
        Report::Answer(batch, answer) => {
            let batches = &mut unanswered.lock().batches;
            if batches.get(&batch).is_none_or(|&(_, most, _)| answer.len() > most) {
                let bytes = answer.len();
                return Err(End::BadCalls(format!(
                    "batch {batch} has no room for {bytes} bytes of answer"
                )));
            }
            if let Some((origin, ..)) = batches.remove(&batch) {
                origin.reply(Ok(v1::RunCudaResponse { answer }.into()), false);
            }
            remgpu_reactor::stay_awake(!batches.is_empty());
        }
        Report::WantsTurn => turns.hear(true),
        Report::TurnEnded { wants_another } => turns.hear(wants_another),
        Report::Progress => {}
        Report::Faulted(status, name) => return Err(End::Fault(status, name)),
        Report::Malformed(cause) => return Err(End::BadCalls(cause)),
    }
    Ok(())
}
