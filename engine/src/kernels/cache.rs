//! Keeps compiled kernels between runs. Several servers may share the directory.

use std::collections::HashMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Once};

use parking_lot::Mutex;
use serde_bytes::ByteBuf;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use crate::error::Result;

const DIGEST_BYTES: usize = 32;

/// Compiled kernels by file name.
pub(crate) type Precompiled = HashMap<String, ByteBuf>;

/// All that this process has compiled or loaded. Workers are handed these, since they may not read
/// the directory.
pub(crate) static PRECOMPILED: LazyLock<Mutex<Precompiled>> = LazyLock::new(Mutex::default);

/// Compiled kernels, kept between runs. A file is its content's SHA-256 and then the content.
/// Anything missing or damaged is compiled again, so the directory may be deleted at any time.
#[derive(Clone)]
pub(crate) struct DiskCache {
    directory: Option<PathBuf>,
}

impl DiskCache {
    pub fn new(directory: Option<PathBuf>) -> Self {
        if let Some(directory) = &directory
            && let Err(error) = fs::create_dir_all(directory)
        {
            tracing::warn!(?directory, %error, "kernels will not be cached");
            return Self { directory: None };
        }
        Self { directory }
    }

    /// `key` must cover everything that `compile`'s output depends on.
    pub fn get_or_compile(
        &self,
        key: &str,
        compile: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        let name = hex::encode(Sha256::digest(key));
        let binary = match &self.directory {
            Some(directory) => load_or_compile(directory, &name, compile)?,
            None => {
                let known = PRECOMPILED.lock().get(&name).map(|binary| binary.to_vec());
                known.map_or_else(compile, Ok)?
            }
        };
        PRECOMPILED.lock().insert(name, binary.clone().into());
        Ok(binary)
    }
}

fn load_or_compile(
    directory: &Path,
    name: &str,
    compile: impl FnOnce() -> Result<Vec<u8>>,
) -> Result<Vec<u8>> {
    let path = directory.join(name);
    if let Some(binary) = load(&path) {
        return Ok(binary);
    }
    let binary = compile()?;
    if let Err(error) = store(directory, &path, &binary) {
        static WARNING: Once = Once::new();
        WARNING.call_once(|| tracing::warn!(?directory, %error, "kernels will not be cached"));
    }
    Ok(binary)
}

fn load(path: &Path) -> Option<Vec<u8>> {
    let file = fs::read(path).ok()?;
    let (digest, binary) = file.split_at_checked(DIGEST_BYTES)?;
    (Sha256::digest(binary)[..] == *digest).then(|| binary.to_vec())
}

fn store(directory: &Path, path: &Path, binary: &[u8]) -> io::Result<()> {
    let mut file = NamedTempFile::new_in(directory)?;
    file.write_all(&Sha256::digest(binary))?;
    file.write_all(binary)?;
    file.persist(path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reuses_whole_files_and_replaces_damaged_ones() {
        let directory = tempfile::tempdir().unwrap();
        let cache = DiskCache::new(Some(directory.path().into()));
        let get = |key, binary: &[u8]| cache.get_or_compile(key, || Ok(binary.to_vec())).unwrap();
        assert_eq!(get("a", b"first"), b"first");
        assert_eq!(get("a", b"second"), b"first");

        let file = fs::read_dir(directory.path()).unwrap().next().unwrap().unwrap().path();
        let whole = fs::read(&file).unwrap();
        fs::write(&file, &whole[..whole.len() - 1]).unwrap();
        assert_eq!(get("a", b"third"), b"third");
        assert_eq!(get("b", b"other"), b"other");
    }
}
