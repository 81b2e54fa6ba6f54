//! Events and waiting. An event exists before anything can name it, so waits cannot form a cycle.

use std::sync::Arc;

use remgpu_proto::v1;

use super::{Admission, Placement};
use crate::context::Event;
use crate::fault::Result;
use crate::limits;
use crate::schedule::Work;

impl Admission<'_> {
    pub(super) fn record_event(&mut self, request: v1::RecordEventRequest) -> Result<Work> {
        let event = Arc::new(Event::default());
        let queue = self.own_queue()?.clone();
        let handle = self.handles.events.insert(request.handle, event.clone())?;
        let work = Work::plain(None, v1::RecordEventResponse { handle }).awaited();
        Ok(work.always_answered_if(request.handle == 0).then(move |outcome| {
            let profile = *queue.profile.lock();
            event.finish(handle, outcome.map(|()| profile));
        }))
    }

    pub(super) fn barrier(&self, request: v1::BarrierRequest) -> Result<Work> {
        self.wait_for(&request.wait_for)?;
        Ok(Work::plain(None, v1::BarrierResponse {}))
    }

    pub(super) fn wait_for_events(&mut self, request: v1::WaitForEventsRequest) -> Result<Work> {
        self.wait_for(&request.events)?;
        self.placement = Placement::OwnQueue;
        Ok(Work::with_result(None, |_| Ok(v1::WaitForEventsResponse {})))
    }

    pub(super) fn get_event(&mut self, request: v1::GetEventRequest) -> Result<Work> {
        let event = Some(self.handles.events.get(request.event)?.describe(request.event));
        Ok(self.answer_now(v1::GetEventResponse { event }))
    }

    pub(super) fn take_profile(&self) -> Result<Work> {
        let queue = self.own_queue()?.clone();
        let activity = self.context.activity.clone();
        Ok(Work::with_result(None, move |_| {
            let now = activity.clock();
            let nothing =
                v1::Profile { queued_ns: now, submitted_ns: now, started_ns: now, ended_ns: now };
            Ok(v1::TakeProfileResponse { profile: queue.profile.lock().take().or(Some(nothing)) })
        }))
    }

    pub(super) fn wait_for(&self, events: &[u64]) -> Result<()> {
        limits::check("events in a wait list", events.len(), limits::WAIT_LIST)?;
        events.iter().try_for_each(|&event| {
            self.handles.events.get(event).map(|event| self.wait_at(&event.gate))
        })
    }
}
