//! Ordering work across queues, and timing it.

use remgpu_proto::v1;

use crate::raw::Handle;
use crate::{Context, Error, Result};

/// A point in a queue, from [`Context::event`].
#[derive(Debug)]
pub struct Event(Handle);

impl Event {
    /// The handle that the generated stubs take.
    pub fn handle(&self) -> u64 {
        self.0.number()
    }

    /// Its status now, and its times if it is complete and its queue profiles.
    pub async fn info(&self) -> Result<v1::Event> {
        let request = v1::GetEventRequest { event: self.handle(), ..Default::default() };
        self.0.context().call(request).await?.event.ok_or_else(Error::malformed_reply)
    }

    /// Waits until it is complete, and then describes it. Fails if the work before it did.
    pub async fn completed(&self) -> Result<v1::Event> {
        Context::from(self.0.context()).wait_for_events(&[self]).await?;
        self.info().await
    }
}

pub(crate) fn handles(events: &[&Event]) -> Vec<u64> {
    events.iter().map(|event| event.handle()).collect()
}

impl Context {
    /// An event that completes when this queue's work so far has. Pipelined.
    ///
    /// ```
    /// # use remgpu_client::{Blocking, Client, Device, QueueOptions};
    /// # let server = remgpu_server::Server::start(Default::default())?;
    /// # let gpu = Client::connect(&server.address().to_string()).wait()?.context(Device::Best).wait()?;
    /// let mut x = gpu.upload(&[3.0f64, 4.0]).wait()?;
    /// let timed = gpu.queue_with(QueueOptions::default().profiling()).wait()?;
    /// timed.scal(2.0, &mut x).wait()?;
    /// let scaled = timed.event().wait()?;
    /// gpu.barrier(&[&scaled]).wait()?;
    /// assert_eq!(gpu.nrm2(&x).wait()?, 10.0);
    ///
    /// let times = scaled.completed().wait()?.profile.unwrap();
    /// println!("scal took {} ns", times.ended_ns - times.started_ns);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub async fn event(&self) -> Result<Event> {
        let event = Handle::new(&self.raw, |event| {
            v1::ReleaseEventRequest { event, ..Default::default() }.into()
        });
        self.send(v1::RecordEventRequest { handle: event.number(), ..Default::default() }).await?;
        Ok(Event(event))
    }

    /// Holds this queue's later work until the events have completed. Pipelined.
    pub async fn barrier(&self, events: &[&Event]) -> Result<()> {
        self.send(v1::BarrierRequest { wait_for: handles(events), ..Default::default() }).await
    }

    /// Waits for events, and for nothing else in any queue.
    pub async fn wait_for_events(&self, events: &[&Event]) -> Result<()> {
        self.call(v1::WaitForEventsRequest { events: handles(events), ..Default::default() })
            .await
            .map(drop)
    }

    /// Waits until the server has all calls so far, but not until they have run.
    pub async fn flush(&self) -> Result<()> {
        self.call(v1::FlushRequest::default()).await.map(drop)
    }
}
