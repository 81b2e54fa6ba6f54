//! Descriptors that clients on this host have passed, until a context imports them.

use std::os::fd::OwnedFd;

use dashmap::DashMap;
use uuid::Uuid;

use crate::fault::{Result, invalid};

#[derive(Default)]
pub struct Receipts(DashMap<String, OwnedFd>);

/// Its descriptor is closed when this is dropped, unless it has been claimed.
pub struct Receipt<'a> {
    /// Unguessable.
    pub text: String,
    receipts: &'a Receipts,
}

impl Drop for Receipt<'_> {
    fn drop(&mut self) {
        self.receipts.0.remove(&self.text);
    }
}

impl Receipts {
    pub fn keep(&self, file: OwnedFd) -> Receipt<'_> {
        let text = Uuid::new_v4().simple().to_string();
        self.0.insert(text.clone(), file);
        Receipt { text, receipts: self }
    }

    pub fn claim(&self, receipt: &str) -> Result<OwnedFd> {
        let unknown = || {
            invalid(
                "receipt",
                "is not one that this server gave, or it has been used, or its connection has closed",
            )
        };
        self.0.remove(receipt).map(|(_, file)| file).ok_or_else(unknown)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_receipt_that_is_dropped_closes_its_descriptor() {
        let receipts = Receipts::default();
        let (reader, writer) = std::io::pipe().unwrap();
        drop(receipts.keep(writer.into()));
        assert!(receipts.0.is_empty());
        assert_eq!(std::io::read_to_string(reader).unwrap(), "");
    }
}
