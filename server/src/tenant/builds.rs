//! One tenant's recent builds. They came from its workers and go only to its workers, so a worker
//! that lies can mislead nobody else.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use lru::LruCache;
use parking_lot::Mutex;
use remgpu_engine::{Binary, Charge, Meter, Source, Worker};

use crate::fault::{OrFailure, Result};
use crate::limits::{BUILD_CACHE_BYTES_PER_TENANT, PROGRAM_BYTES_PER_TENANT};

/// The outcome of a build.
pub struct Built {
    pub options: Vec<String>,
    pub instantiations: Vec<String>,
    pub log: String,
    /// `None` if the compiler refused it.
    pub output: Option<Output>,
    pub is_cached: bool,
}

/// What a build has made.
pub struct Output {
    pub program: Arc<remgpu_engine::Program>,
    pub binary: Arc<Binary>,
    /// The binary as clients keep it, once one has asked.
    pub exported: OnceLock<Vec<u8>>,
    _counted: Charge,
}

/// The device, and the source.
type Key = (u32, Source);

struct Entry {
    log: String,
    binary: Arc<Binary>,
}

pub struct BuildCache {
    /// With the bytes that they take.
    entries: Mutex<(LruCache<Key, Arc<Entry>>, usize)>,
    /// What the tenant's programs hold of the server's memory.
    pub program_bytes: Arc<Meter>,
}

impl Default for BuildCache {
    fn default() -> Self {
        let program_bytes = Meter::new("program_bytes");
        program_bytes.set_limit(Some(PROGRAM_BYTES_PER_TENANT));
        Self { entries: Mutex::new((LruCache::unbounded(), 0)), program_bytes }
    }
}

fn size((_, source): &Key, entry: &Entry) -> usize {
    size_of::<(Key, Entry)>() + source.size_bytes() + entry.log.len() + entry.binary.size_bytes()
}

impl BuildCache {
    /// Loads an earlier build of the source into the worker, or has it compile one. Blocks.
    pub fn build(
        &self,
        worker: &Worker,
        device: u32,
        source: Source,
        timeout: Duration,
    ) -> Result<Built> {
        let options = source.options.clone();
        let key = (device, source);
        let instantiations = key.1.instantiations.clone();
        let known = self.entries.lock().0.get(&key).cloned();
        if let Some(entry) = known {
            match worker.load(&entry.binary, timeout) {
                Ok(program) => {
                    return Ok(Built {
                        options,
                        instantiations,
                        log: entry.log.clone(),
                        output: Some(self.output(program, entry.binary.clone())?),
                        is_cached: true,
                    });
                }
                Err(_) => self.forget(&key),
            }
        }
        let (build, program) = worker.build(&key.1, timeout).or_failure()?;
        let binary = build.binary.map(Arc::new);
        if let Some(binary) = binary.clone() {
            self.keep(key, Entry { log: build.log.clone(), binary });
        }
        let output = program.zip(binary).map(|(program, binary)| self.output(program, binary));
        let output = output.transpose()?;
        Ok(Built { options, instantiations, log: build.log, output, is_cached: false })
    }

    /// Loads a binary that a client has kept. Blocks.
    pub fn load(&self, worker: &Worker, kept: &[u8], timeout: Duration) -> Result<Built> {
        let binary = Binary::import(worker.device().description(), kept).or_failure()?;
        let program = worker.load(&binary, timeout).or_failure()?;
        Ok(Built {
            options: Vec::new(),
            instantiations: Vec::new(),
            log: String::new(),
            output: Some(self.output(program, Arc::new(binary))?),
            is_cached: false,
        })
    }

    fn output(&self, program: Arc<remgpu_engine::Program>, binary: Arc<Binary>) -> Result<Output> {
        // Its exported form takes as much again.
        let counted = self.program_bytes.charge(2 * binary.size_bytes() as u64).or_failure()?;
        Ok(Output { program, binary, exported: OnceLock::new(), _counted: counted })
    }

    fn forget(&self, key: &Key) {
        let (entries, bytes) = &mut *self.entries.lock();
        *bytes -= entries.pop(key).map_or(0, |entry| size(key, &entry));
    }

    fn keep(&self, key: Key, entry: Entry) {
        let (entries, bytes) = &mut *self.entries.lock();
        *bytes += size(&key, &entry);
        let mut dropped = entries.push(key, Arc::new(entry));
        loop {
            *bytes -= dropped.map_or(0, |(key, entry)| size(&key, &entry));
            if *bytes <= BUILD_CACHE_BYTES_PER_TENANT {
                return;
            }
            dropped = entries.pop_lru();
        }
    }
}
