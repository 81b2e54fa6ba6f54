//! A point in a queue at which the server answers, which shows that all before it has ended.

use opencl_sys::CL_COMPLETE;
use remgpu_client::proto::v1;
use remgpu_client::{Blocking, raw};

use super::command::{Arrival, contained};
use crate::event::Event;
use crate::failure::{Failure, Result};
use crate::object::Shared;

pub(super) struct Checkpoint {
    pub events: Vec<Shared<Event>>,
    pub arrival: Option<Arrival>,
    /// Left out where the arrival is answer enough.
    pub question: Option<raw::Started<v1::TakeProfileRequest>>,
    /// Whether the profile is that of its events' command.
    pub is_timed: bool,
}

impl Checkpoint {
    /// Waits for the server, and completes the events. After a failure it gives them back.
    pub fn pass(self) -> Result<(), (Failure, Vec<Shared<Event>>)> {
        let Self { events, arrival, question, is_timed } = self;
        let answer = contained(|| {
            arrival.map_or(Ok(()), |arrival| arrival())?;
            Ok(question.map(|question| question.response().wait()).transpose()?)
        });
        let profile = match answer {
            Ok(answer) => answer.and_then(|answer| answer.profile).filter(|_| is_timed),
            Err(failure) => return Err((failure, events)),
        };
        for event in events {
            if let Some(profile) = profile {
                event.profile.get_or_init(|| profile);
            }
            event.advance(CL_COMPLETE);
        }
        Ok(())
    }
}
