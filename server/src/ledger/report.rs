//! Sums the ledger's rows into one page of a usage report.
//!
//! A report is in the order of its keys. A page is the first keys from some key on, so it needs
//! memory for itself alone, and its token is the key that did not fit.

use std::collections::BTreeMap;
use std::ops::Range;

use prost_types::Timestamp;
use remgpu_proto::v1::{self, GetUsageRequest, GetUsageResponse};

use crate::fault::{Result, invalid};
use crate::labels::Labels;
use crate::limits;
use crate::store::{Amount, Key};

pub const HOUR: i64 = 3600;

pub fn start_of_hour(second: i64) -> i64 {
    second.div_euclid(HOUR).saturating_mul(HOUR)
}

/// What a row counts as, without its tenant's name.
pub fn row_bytes(labels: &Labels) -> usize {
    64 + labels.iter().map(|(label, value)| 8 + label.len() + value.len()).sum::<usize>()
}

pub struct Page<'a> {
    request: &'a GetUsageRequest,
    /// The first key that belongs on this page, and the first that is left for the next.
    from: Option<Key>,
    next: Option<Key>,
    sums: BTreeMap<Key, Amount>,
    bytes: usize,
}

impl<'a> Page<'a> {
    pub fn new(request: &'a GetUsageRequest) -> Result<Self> {
        let bad_token = || invalid("page_token", "is not one that GetUsage gave");
        let from = match &*request.page_token {
            "" => None,
            token => Some(decode_token(token).ok_or_else(bad_token)?),
        };
        Ok(Self { request, from, next: None, sums: BTreeMap::new(), bytes: 0 })
    }

    /// The hours whose rows can count.
    pub fn hours(&self) -> Range<i64> {
        let GetUsageRequest { since, until, by_hour, .. } = self.request;
        let mut start = since.map_or(i64::MIN, |time| start_of_hour(time.seconds));
        if let Some(from) = self.from.as_ref().filter(|_| *by_hour) {
            start = start.max(from.hour);
        }
        start..until.map_or(i64::MAX, |time| time.seconds.saturating_add((time.nanos > 0).into()))
    }

    /// Counts a row. Returns false once no row of this hour or a later one can change the answer.
    pub fn add(&mut self, mut key: Key, amount: Amount) -> bool {
        key.labels.retain(|label, _| self.request.by_labels.contains(label));
        if !self.request.by_hour {
            key.hour = 0;
        }
        if !self.request.by_device {
            key.device = 0;
        }
        if self.from.as_ref().is_some_and(|from| key < *from) {
            return true;
        }
        if let Some(next) = self.next.as_ref().filter(|next| key >= **next) {
            return self.is_paged() && key.hour == next.hour;
        }
        if !self.sums.contains_key(&key) {
            self.bytes += key_bytes(&key);
        }
        *self.sums.entry(key).or_default() += amount;
        while self.is_too_long()
            && let Some((last, _)) = self.sums.pop_last()
        {
            self.bytes -= key_bytes(&last);
            self.next = Some(last);
        }
        true
    }

    pub fn finish(self) -> Result<GetUsageResponse> {
        // A caller that knows nothing of pages must not take one for the whole report.
        if let Some(next) = self.next.as_ref().filter(|_| !self.is_paged()) {
            let what = "bytes in a usage report (ask for a shorter period, or give a page_size)";
            let bytes = (self.bytes + key_bytes(next)).max(limits::LISTING_BYTES + 1);
            return Err(limits::exceeded(what, bytes, limits::LISTING_BYTES));
        }
        let row = |(Key { hour, tenant, device, labels }, amount): (Key, Amount)| v1::Usage {
            tenant,
            labels,
            hour: self.request.by_hour.then_some(Timestamp { seconds: hour, nanos: 0 }),
            device: self.request.by_device.then_some(device),
            device_seconds: Some(amount.device_seconds),
            memory_byte_seconds: Some(amount.memory_byte_seconds),
            uploaded_bytes: Some(amount.uploaded_bytes),
            downloaded_bytes: Some(amount.downloaded_bytes),
        };
        Ok(GetUsageResponse {
            rows: self.sums.into_iter().map(row).collect(),
            next_page_token: self.next.map(encode_token).unwrap_or_default(),
        })
    }

    fn is_paged(&self) -> bool {
        self.request.page_size > 0 || self.from.is_some()
    }

    fn is_too_long(&self) -> bool {
        let most_rows = self.request.page_size as usize;
        self.bytes > limits::LISTING_BYTES || (1..self.sums.len()).contains(&most_rows)
    }
}

fn key_bytes(key: &Key) -> usize {
    key.tenant.len() + row_bytes(&key.labels)
}

fn encode_token(Key { hour, tenant, device, labels }: Key) -> String {
    hex::encode(serde_json::json!([hour, tenant, device, labels]).to_string())
}

fn decode_token(token: &str) -> Option<Key> {
    let (hour, tenant, device, labels) = serde_json::from_slice(&hex::decode(token).ok()?).ok()?;
    Some(Key { hour, tenant, device, labels })
}
