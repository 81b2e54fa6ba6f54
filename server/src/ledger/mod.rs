//! What each tenant has used, by the hour. Use gathers here, and is stored every few seconds.

mod report;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use prost_types::Timestamp;
use remgpu_proto::v1;
use remgpu_proto::wire::PERSON_LABEL;

use crate::fault::Result;
use crate::labels::Labels;
use crate::limits;
use crate::store::{Amount, Key, Store};
use crate::tenant::Tenant;
use report::{Page, row_bytes, start_of_hour};

/// Old rows go in small transactions, between which jobs can be stored, and only so many at a time.
const ROWS_PER_DELETION: u32 = 2000;
const DELETIONS_PER_EXPIRY: usize = 50;

pub struct Ledger {
    store: Arc<Store>,
    gathered: Mutex<BTreeMap<Key, Amount>>,
    /// What a flush has taken and not yet stored.
    unstored: Mutex<BTreeMap<Key, Amount>>,
    /// By tenant.
    labelled: Mutex<HashMap<u64, Labelled>>,
    /// By tenant: held while one of its reports is made.
    reporting: Mutex<HashMap<u64, Arc<tokio::sync::Mutex<()>>>>,
}

/// The sets of labels that a tenant has used in its latest hour. Each is a row of the ledger.
#[derive(Default)]
struct Labelled {
    hour: i64,
    sets: BTreeSet<Labels>,
    bytes: usize,
}

impl Labelled {
    fn admit(&mut self, hour: i64, labels: &Labels) -> bool {
        if self.hour != hour {
            *self = Self { hour, ..Self::default() };
        }
        let bytes = self.bytes + row_bytes(labels);
        if bytes <= limits::LABEL_BYTES_PER_HOUR && self.sets.insert(labels.clone()) {
            self.bytes = bytes;
        }
        self.sets.contains(labels)
    }
}

impl Ledger {
    pub fn new(store: Arc<Store>) -> Self {
        Self {
            store,
            gathered: Mutex::default(),
            unstored: Mutex::default(),
            labelled: Mutex::default(),
            reporting: Mutex::default(),
        }
    }

    pub fn add(&self, tenant: &Tenant, device: u32, labels: &Labels, amount: Amount) {
        if amount == Amount::default() {
            return;
        }
        *tenant.device_seconds.lock() += amount.device_seconds;
        let hour = start_of_hour(Timestamp::from(SystemTime::now()).seconds);
        let is_admitted =
            self.labelled.lock().entry(tenant.number).or_default().admit(hour, labels);
        let mut labels = labels.clone();
        // Otherwise a flood of labels would hide who has used what.
        labels.retain(|label, _| is_admitted || label == PERSON_LABEL);
        let key = Key { hour, tenant: tenant.name.clone(), device, labels };
        *self.gathered.lock().entry(key).or_default() += amount;
    }

    /// Blocks. What cannot be stored is kept for the next time.
    pub fn flush(&self) {
        let mut unstored = self.unstored.lock();
        let gathered = std::mem::take(&mut *self.gathered.lock());
        for (key, amount) in gathered {
            *unstored.entry(key).or_default() += amount;
        }
        if unstored.is_empty() {
            return;
        }
        match self.store.add_usage(&unstored) {
            Ok(()) => unstored.clear(),
            Err(error) => tracing::warn!(%error, "usage was not stored, and will be tried again"),
        }
    }

    /// Deletes some of the hours that ended longer ago than `retention`. Blocks.
    pub fn expire(&self, retention: Duration) {
        let oldest_kept = start_of_hour(Timestamp::from(SystemTime::now() - retention).seconds);
        for _ in 0..DELETIONS_PER_EXPIRY {
            match self.store.delete_usage_before(oldest_kept, ROWS_PER_DELETION) {
                Ok(0) => return,
                Ok(_) => {}
                Err(error) => return tracing::warn!(%error, "old usage was not deleted"),
            }
        }
    }

    /// A report takes a thread for as long as it reads, so a tenant gets one at a time.
    pub async fn turn_to_report(&self, caller: &Tenant) -> tokio::sync::OwnedMutexGuard<()> {
        let turn = self.reporting.lock().entry(caller.number).or_default().clone();
        turn.lock_owned().await
    }

    /// Blocks. `tenant` is the only one to report, if any.
    pub fn report(
        &self,
        request: &v1::GetUsageRequest,
        tenant: Option<&str>,
    ) -> Result<v1::GetUsageResponse> {
        let mut page = Page::new(request)?;
        let hours = page.hours();
        self.flush();
        // No flush comes between these two, so each amount is seen once.
        let unstored = self.unstored.lock();
        let stored = self.store.usage_snapshot()?;
        for (key, &amount) in unstored.iter() {
            if hours.contains(&key.hour) && tenant.is_none_or(|tenant| key.tenant == tenant) {
                page.add(key.clone(), amount);
            }
        }
        drop(unstored);
        let wants_labels = !request.by_labels.is_empty();
        stored.each(&hours, tenant, wants_labels, |key, amount| page.add(key, amount))?;
        page.finish()
    }
}

#[cfg(test)]
mod tests {
    use super::report::HOUR;
    use super::*;

    #[test]
    fn an_hour_keeps_only_so_many_sets_of_labels() {
        let mut labelled = Labelled::default();
        let set = |run: u32| [("run".into(), format!("{run:053}"))].into();
        assert_eq!((0..9000).filter(|&run| labelled.admit(0, &set(run))).count(), 8192);
        assert!(labelled.admit(0, &set(1)) && labelled.admit(HOUR, &set(8999)));
    }
}
