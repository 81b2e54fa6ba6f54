//! One tenant's jobs that have not ended, and whose turn it is. A job's place is found by bisection,
//! so a long line makes nothing slow.

use std::collections::VecDeque;
use std::sync::Arc;

use remgpu_engine::Meter;
use tokio::sync::watch;

use super::ActiveJob;

#[derive(Clone, Copy)]
pub(super) enum Stage {
    /// By the jobs that it depends on.
    Blocked,
    /// For its turn among its tenant's jobs.
    Waiting,
    /// It has its turn, and waits for memory, a context or the disk.
    Admitted,
    Running,
}

/// Jobs in the order of their ranks.
#[derive(Default)]
struct Sorted(VecDeque<Arc<ActiveJob>>);

impl Sorted {
    /// Where the job is, or else where it belongs.
    fn find(&self, job: &ActiveJob) -> Result<usize, usize> {
        self.0.binary_search_by_key(&job.rank, |other| other.rank)
    }

    fn insert(&mut self, job: Arc<ActiveJob>) {
        if let Err(index) = self.find(&job) {
            self.0.insert(index, job);
        }
    }

    fn remove(&mut self, job: &ActiveJob) {
        if let Ok(index) = self.find(job) {
            self.0.remove(index);
        }
    }
}

pub(super) struct Line {
    blocked: Sorted,
    waiting: Sorted,
    admitted: Sorted,
    running: Sorted,
    /// Marked whenever places may have changed.
    pub moved: watch::Sender<()>,
    /// Counts the jobs that have been accepted, and are not in line yet.
    pub arriving: Arc<Meter>,
}

impl Default for Line {
    fn default() -> Self {
        Self {
            blocked: Sorted::default(),
            waiting: Sorted::default(),
            admitted: Sorted::default(),
            running: Sorted::default(),
            moved: watch::Sender::default(),
            arriving: Meter::new("jobs"),
        }
    }
}

impl Line {
    pub fn put(&mut self, job: &Arc<ActiveJob>, stage: Stage) {
        self.remove(job);
        match stage {
            Stage::Blocked => self.blocked.insert(job.clone()),
            Stage::Waiting => self.waiting.insert(job.clone()),
            Stage::Admitted => self.admitted.insert(job.clone()),
            Stage::Running => self.running.insert(job.clone()),
        }
    }

    pub fn remove(&mut self, job: &ActiveJob) {
        for stage in [&mut self.blocked, &mut self.waiting, &mut self.admitted, &mut self.running] {
            stage.remove(job);
        }
    }

    /// Gives turns to the first jobs, until `most` have one.
    pub fn admit(&mut self, most: usize) {
        while self.admitted.0.len() + self.running.0.len() < most
            && let Some(job) = self.waiting.0.pop_front()
        {
            job.has_turn.notify_one();
            job.wake_watchers();
            self.admitted.insert(job);
        }
        self.moved.send_replace(());
    }

    /// Those that could start, if there were room.
    pub fn queued(&self) -> impl Iterator<Item = &Arc<ActiveJob>> {
        self.admitted.0.iter().chain(&self.waiting.0)
    }

    /// How many are queued, and how many running.
    pub fn counts(&self) -> (u64, u64) {
        let queued = self.blocked.0.len() + self.waiting.0.len() + self.admitted.0.len();
        (queued as u64, self.running.0.len() as u64)
    }

    /// A queued job's stage, and its place from 1. Those that have their turn come first, and
    /// one that is blocked has no place yet.
    pub fn place(&self, job: &ActiveJob) -> Option<(Stage, u64)> {
        let (stage, ahead) = match self.admitted.find(job) {
            Ok(index) => (Stage::Admitted, index),
            Err(_) if self.blocked.find(job).is_ok() => return Some((Stage::Blocked, 0)),
            Err(_) => (Stage::Waiting, self.admitted.0.len() + self.waiting.find(job).ok()?),
        };
        Some((stage, ahead as u64 + 1))
    }
}
