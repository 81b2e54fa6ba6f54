//! One tenant's recent builds. They came from its workers and go only to its workers, so a worker
//! that lies can mislead nobody else.

use std::sync::Arc;
use std::time::Duration;

use lru::LruCache;
use parking_lot::Mutex;
use remgpu_engine::{Binary, Source, Worker};

use crate::fault::{OrFailure, Result};
use crate::limits::BUILD_CACHE_BYTES_PER_TENANT;

/// The outcome of a build.
pub struct Built {
    pub options: Vec<String>,
    pub instantiations: Vec<String>,
    pub log: String,
    /// `None` if the compiler refused it.
    pub program: Option<Arc<remgpu_engine::Program>>,
    pub is_cached: bool,
}

/// The device, and the source.
type Key = (u32, Source);

struct Entry {
    log: String,
    binary: Binary,
}

pub struct BuildCache {
    /// With the bytes that they take.
    entries: Mutex<(LruCache<Key, Arc<Entry>>, usize)>,
}

impl Default for BuildCache {
    fn default() -> Self {
        Self { entries: Mutex::new((LruCache::unbounded(), 0)) }
    }
}

fn size((_, source): &Key, entry: &Entry) -> usize {
    let lists = source.options.iter().chain(&source.instantiations);
    let listed: usize = lists.map(|text| size_of::<String>() + text.len()).sum();
    size_of::<(Key, Entry)>()
        + source.text.len()
        + source.name.len()
        + listed
        + entry.log.len()
        + entry.binary.size_bytes()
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
                        program: Some(program),
                        is_cached: true,
                    });
                }
                Err(_) => self.forget(&key),
            }
        }
        let (build, program) = worker.build(&key.1, timeout).or_failure()?;
        if let Some(binary) = build.binary {
            self.keep(key, Entry { log: build.log.clone(), binary });
        }
        Ok(Built { options, instantiations, log: build.log, program, is_cached: false })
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
