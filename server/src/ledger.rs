//! What each tenant has used, by the hour. Use gathers here, and is stored every few seconds.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use prost_types::Timestamp;
use remgpu_proto::v1;

use crate::fault::Result;
use crate::labels::Labels;
use crate::limits;
use crate::store::{Amount, Key, Store};
use crate::tenant::Tenant;

const HOUR: i64 = 3600;

pub struct Ledger {
    store: Arc<Store>,
    gathered: Mutex<BTreeMap<Key, Amount>>,
    /// What a flush has taken and not yet stored. A report holds this too, so that it sees all once.
    unstored: Mutex<BTreeMap<Key, Amount>>,
    /// By tenant.
    labelled: Mutex<HashMap<u64, Labelled>>,
}

/// The sets of labels that a tenant has used in its latest hour. Each is a row that is kept for good.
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

fn row_bytes(labels: &Labels) -> usize {
    64 + labels.iter().map(|(label, value)| 8 + label.len() + value.len()).sum::<usize>()
}

fn start_of_hour(second: i64) -> i64 {
    second.div_euclid(HOUR).saturating_mul(HOUR)
}

impl Ledger {
    pub fn new(store: Arc<Store>) -> Self {
        Self {
            store,
            gathered: Mutex::default(),
            unstored: Mutex::default(),
            labelled: Mutex::default(),
        }
    }

    pub fn add(&self, tenant: &Tenant, device: u32, labels: &Labels, amount: Amount) {
        if amount != Amount::default() {
            *tenant.device_seconds.lock() += amount.device_seconds;
            let hour = start_of_hour(Timestamp::from(SystemTime::now()).seconds);
            let is_admitted =
                self.labelled.lock().entry(tenant.number).or_default().admit(hour, labels);
            let labels = if is_admitted { labels.clone() } else { Labels::new() };
            *self
                .gathered
                .lock()
                .entry(Key { hour, tenant: tenant.name.clone(), device, labels })
                .or_default() += amount;
        }
    }

    /// Blocks. What cannot be stored is kept for the next time.
    pub fn flush(&self) {
        let mut unstored = self.unstored.lock();
        let gathered = std::mem::take(&mut *self.gathered.lock());
        for (key, amount) in gathered {
            *unstored.entry(key).or_default() += amount;
        }
        match (!unstored.is_empty()).then(|| self.store.add_usage(&unstored)) {
            Some(Err(error)) => {
                tracing::warn!(?error, "usage was not stored, and will be tried again")
            }
            _ => unstored.clear(),
        }
    }

    /// Blocks. `tenant` is the only one to report, if any.
    pub fn report(
        &self,
        request: &v1::GetUsageRequest,
        tenant: Option<&str>,
    ) -> Result<Vec<v1::Usage>> {
        let until = request
            .until
            .map_or(i64::MAX, |time| time.seconds.saturating_add((time.nanos > 0).into()));
        let hours = request.since.map_or(i64::MIN, |time| start_of_hour(time.seconds))..until;
        let (mut sums, mut bytes) = (BTreeMap::<Key, Amount>::new(), 0);
        let mut count = |mut key: Key, amount| {
            key.labels.retain(|label, _| request.by_labels.contains(label));
            key.hour *= i64::from(request.by_hour);
            key.device *= u32::from(request.by_device);
            if !sums.contains_key(&key) {
                bytes += key.tenant.len() + row_bytes(&key.labels);
            }
            *sums.entry(key).or_default() += amount;
            bytes <= limits::LISTING_BYTES
        };
        self.flush();
        let unstored = self.unstored.lock();
        self.store.each_usage(&hours, tenant, &mut count)?;
        for (key, &amount) in unstored.iter().filter(|(key, _)| {
            hours.contains(&key.hour) && tenant.is_none_or(|tenant| key.tenant == tenant)
        }) {
            count(key.clone(), amount);
        }
        limits::check(
            "bytes in a usage report (ask for a shorter period)",
            bytes,
            limits::LISTING_BYTES,
        )?;
        let row = |(Key { hour, tenant, device, labels }, amount): (Key, Amount)| v1::Usage {
            tenant,
            labels,
            hour: request.by_hour.then_some(Timestamp { seconds: hour, nanos: 0 }),
            device: request.by_device.then_some(device),
            device_seconds: Some(amount.device_seconds),
            memory_byte_seconds: Some(amount.memory_byte_seconds),
        };
        Ok(sums.into_iter().map(row).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_hour_keeps_only_so_many_sets_of_labels() {
        let mut labelled = Labelled::default();
        let set = |run: u32| [("run".into(), format!("{run:053}"))].into();
        assert_eq!((0..9000).filter(|&run| labelled.admit(0, &set(run))).count(), 8192);
        assert!(labelled.admit(0, &set(1)) && labelled.admit(HOUR, &set(8999)));
    }
}
