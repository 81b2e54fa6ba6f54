//! Answers that the worker has given, and would give again.
//!
//! They are also appended to a file in the user's cache, one for each kind of server, so that a
//! program's second run need not ask at all. A record there is a key, an outcome, and a
//! hash of those. The file is only an aid: whatever is wrong with it means asking again.

use std::collections::HashMap;
use std::env;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::RwLock;
use remgpu_cuda_calls::Library;
use remgpu_cuda_calls::wire::{self, Outcome};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

/// A file that has grown past this is started afresh, and so is the memory.
const MOST_BYTES: u64 = 16 << 20;
const MOST_ANSWERS: usize = 1 << 19;

/// A hash of all that an answer depends on.
pub type Key = u128;

/// Makes a [`Key`].
pub struct Keyer(Vec<u8>);

impl Keyer {
    pub fn new(question: &str) -> Self {
        let mut keyer = Self(Vec::with_capacity(256));
        keyer.text(question);
        keyer
    }

    pub fn number(&mut self, number: u64) -> &mut Self {
        self.0.extend(number.to_le_bytes());
        self
    }

    pub fn key(&mut self, key: Key) -> &mut Self {
        self.0.extend(key.to_le_bytes());
        self
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.number(bytes.len() as u64);
        self.0.extend_from_slice(bytes);
        self
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        self.bytes(text.as_bytes())
    }

    /// Of an address on the device, a library heeds only whether it is null and how it is aligned.
    pub fn address(&mut self, address: u64) -> &mut Self {
        self.0.push(if address == 0 {
            u8::MAX
        } else {
            address.trailing_zeros().min(4).to_le_bytes()[0]
        });
        self
    }

    pub fn finish(&self) -> Key {
        xxh3_128(&self.0)
    }
}

pub struct Memo {
    known: RwLock<HashMap<Key, Arc<Outcome>>>,
    file: Option<File>,
}

impl Memo {
    pub fn open(installation: Key) -> Self {
        let mut known = HashMap::new();
        let file = directory().and_then(|directory| {
            fs::create_dir_all(&directory).ok()?;
            let path = directory.join(format!("{installation:032x}"));
            let mut file = File::options().read(true).append(true).create(true).open(path).ok()?;
            let mut bytes = Vec::new();
            (&mut file).take(MOST_BYTES).read_to_end(&mut bytes).ok()?;
            let mut rest = &bytes[..];
            known.extend(std::iter::from_fn(|| take_record(&mut rest)));
            // Nothing could be read that was appended after damage.
            if !rest.is_empty() || bytes.len() as u64 == MOST_BYTES {
                file.set_len(0).ok()?;
            }
            Some(file)
        });
        Self { known: RwLock::new(known), file }
    }

    pub fn get(&self, key: Key) -> Option<Arc<Outcome>> {
        self.known.read().get(&key).cloned()
    }

    pub fn has_succeeded(&self, key: Key) -> bool {
        self.known.read().get(&key).is_some_and(|known| known.status == 0)
    }

    /// Keeps only a success.
    pub fn note_status(&self, key: Key, status: i32) {
        if status == 0 {
            self.put(key, Library::Driver, Outcome::of(0));
        }
    }

    /// Keeps the outcome, unless it is a failure that may pass.
    pub fn put(&self, key: Key, library: Library, outcome: Outcome) -> Arc<Outcome> {
        let outcome = Arc::new(outcome);
        if !library.is_repeatable(outcome.status) {
            return outcome;
        }
        let mut known = self.known.write();
        if known.len() >= MOST_ANSWERS {
            known.clear();
        }
        known.insert(key, outcome.clone());
        drop(known);
        let has_room = |file: &&File| file.metadata().is_ok_and(|status| status.len() < MOST_BYTES);
        if let Some(mut file) = self.file.as_ref().filter(has_room) {
            // One write, so that processes which share the file do not interleave.
            let _ = file.write(&record(key, &outcome));
        }
        outcome
    }
}

fn directory() -> Option<PathBuf> {
    let named = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = named.or_else(|| Some(env::home_dir()?.join(".cache")))?;
    Some(cache.join(format!("remgpu/cuda-answers-{}", env!("CARGO_PKG_VERSION"))))
}

fn record(key: Key, outcome: &Outcome) -> Vec<u8> {
    let mut bytes = key.to_le_bytes().to_vec();
    wire::encode(outcome, &mut bytes);
    bytes.extend(xxh3_64(&bytes).to_le_bytes());
    bytes
}

fn take_record(bytes: &mut &[u8]) -> Option<(Key, Arc<Outcome>)> {
    let (key, mut rest) = bytes.split_first_chunk()?;
    let outcome: Outcome = wire::decode(&mut rest).ok()?;
    let hashed = &bytes[..bytes.len() - rest.len()];
    let (hash, rest) = rest.split_first_chunk()?;
    (u64::from_le_bytes(*hash) == xxh3_64(hashed)).then_some(())?;
    *bytes = rest;
    Some((Key::from_le_bytes(*key), Arc::new(outcome)))
}
