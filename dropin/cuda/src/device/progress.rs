//! Which streams may still have work, as far as the answers to earlier waits show. A wait or a
//! query about anything else needs no round trip.

/// Counts all the work that a line has carried.
pub type Moment = u64;

/// Stands for the streams that were destroyed while they had work.
const ORPHANS: u64 = u64::MAX;

#[derive(Default)]
pub struct Progress {
    now: Moment,
    busy: Vec<Busy>,
}

struct Busy {
    stream: u64,
    /// Of its last work.
    last: Moment,
    /// Its work up to here has finished.
    finished: Moment,
    has_only_uploads: bool,
}

impl Progress {
    pub fn now(&self) -> Moment {
        self.now
    }

    pub fn add_work(&mut self, stream: u64, is_upload: bool) {
        self.now += 1;
        match self.busy.iter_mut().find(|busy| busy.stream == stream) {
            Some(busy) => {
                busy.last = self.now;
                busy.has_only_uploads &= is_upload;
            }
            None => {
                let finished = self.now - 1;
                self.busy.push(Busy {
                    stream,
                    last: self.now,
                    finished,
                    has_only_uploads: is_upload,
                });
            }
        }
    }

    /// A stream's work up to a moment has finished. `None` stands for every stream.
    pub fn finish(&mut self, stream: Option<u64>, until: Moment) {
        for busy in self.busy.iter_mut().filter(|busy| stream.is_none_or(|own| own == busy.stream))
        {
            busy.finished = busy.finished.max(until);
        }
        self.busy.retain(|busy| busy.last > busy.finished);
    }

    pub fn has_finished(&self, stream: u64, until: Moment) -> bool {
        let may_have_it = |busy: &&Busy| [stream, ORPHANS].contains(&busy.stream);
        self.busy
            .iter()
            .filter(may_have_it)
            .all(|busy| busy.stream == stream && busy.finished >= until)
    }

    /// The default stream also waits for others.
    pub fn is_idle(&self, stream: u64) -> bool {
        self.busy.iter().all(|busy| stream != 0 && busy.stream != stream)
    }

    /// Whether the device has nothing to do but uploads in this stream.
    pub fn has_only_uploads(&self, stream: u64) -> bool {
        self.busy.iter().all(|busy| busy.stream == stream && busy.has_only_uploads)
    }

    /// For a stream that has been destroyed, so that the list stays short.
    pub fn orphan(&mut self, stream: u64) {
        if !self.is_idle(stream) {
            self.busy.retain(|busy| busy.stream != stream);
            self.add_work(ORPHANS, false);
        }
    }
}
