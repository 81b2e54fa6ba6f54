//! The audit log: who did what, and from where. Entries gather here, and are stored every few seconds.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use remgpu_proto::v1::{self, AuditEntry, Failure};
use remgpu_proto::wire::PERSON_LABEL;

use crate::fault::{Result, internal, invalid};
use crate::labels::Labels;
use crate::limits;
use crate::store::Store;

const USUAL_PAGE: u32 = 100;
const LARGEST_PAGE: u32 = 1000;
/// Keeps the largest page within one message.
const TEXT_BYTES: usize = 512;
/// Stands for the entries of a flood that there was no room for.
const OMITTED: &str = "audit.omit";

/// Whoever makes a call.
#[derive(Clone, Default)]
pub struct Actor {
    /// Empty for a caller that was not let in.
    pub tenant: String,
    /// Empty unless its credential has a name.
    pub person: String,
    pub credential: String,
    pub address: String,
}

impl Actor {
    /// The server, when nobody has called. No tenant can have its name.
    pub fn server() -> Self {
        Self { tenant: "(server)".into(), ..Self::default() }
    }

    /// Says whose work has these labels, whatever its client has said of that.
    pub fn sign(&self, labels: &mut Labels) {
        labels.remove(PERSON_LABEL);
        if !self.person.is_empty() {
            labels.insert(PERSON_LABEL.into(), self.person.clone());
        }
    }
}

pub struct Audit {
    store: Arc<Store>,
    /// By tenant, so that one's flood costs no other's entries.
    gathered: Mutex<BTreeMap<String, Vec<AuditEntry>>>,
    /// Held for a whole flush, so that what a listing finds includes all that came before it.
    flushing: Mutex<()>,
}

impl Audit {
    pub fn new(store: Arc<Store>) -> Self {
        Self { store, gathered: Mutex::default(), flushing: Mutex::default() }
    }

    /// Never waits for the disk.
    pub fn record<T>(&self, by: &Actor, action: &str, target: &str, outcome: &Result<T>) {
        let describe = |failure: &Failure| format!("{}: {}", failure.reason, failure.message);
        let entry = AuditEntry {
            time: Some(SystemTime::now().into()),
            tenant: by.tenant.clone(),
            person: by.person.clone(),
            credential: plain(&by.credential),
            address: by.address.clone(),
            action: action.into(),
            target: plain(target),
            failure: plain(&outcome.as_ref().err().map(describe).unwrap_or_default()),
            count: 1,
        };
        if gather(self.gathered.lock().entry(by.tenant.clone()).or_default(), entry.clone()) {
            let AuditEntry { tenant, person, credential, address: from, target, failure, .. } =
                entry;
            tracing::info!(action, target, tenant, person, credential, from, failure, "audit");
        }
    }

    /// Does something and records it, even if its caller stops waiting.
    pub async fn follow<T: Send + 'static>(
        self: &Arc<Self>,
        by: Actor,
        action: &'static str,
        target: String,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let audit = self.clone();
        let done = tokio::spawn(async move {
            let outcome = work.await;
            audit.record(&by, action, &target, &outcome);
            outcome
        });
        done.await.unwrap_or_else(|_| Err(internal("an action did not finish")))
    }

    /// Blocks. What cannot be stored is kept for the next time.
    pub fn flush(&self) {
        let _flushing = self.flushing.lock();
        let taken = std::mem::take(&mut *self.gathered.lock());
        let mut entries: Vec<_> = taken.into_values().flatten().collect();
        if entries.is_empty() {
            return;
        }
        entries.sort_by_key(|entry| entry.time.map(|time| (time.seconds, time.nanos)));
        if let Err(error) = self.store.add_audit_entries(&entries, limits::AUDIT_ENTRIES_PER_TENANT)
        {
            tracing::warn!(%error, "the audit log was not stored, and will be tried again");
            let mut gathered = self.gathered.lock();
            let newer = std::mem::take(&mut *gathered).into_values().flatten();
            for entry in entries.into_iter().chain(newer) {
                gather(gathered.entry(entry.tenant.clone()).or_default(), entry);
            }
        }
    }

    /// Blocks. `tenant` is the only one whose entries are wanted, if any.
    pub fn list(
        &self,
        request: &v1::ListAuditEntriesRequest,
        tenant: Option<&str>,
    ) -> Result<v1::ListAuditEntriesResponse> {
        let bad_token = |_| invalid("page_token", "is not one that ListAuditEntries gave");
        let newest = match &*request.page_token {
            "" => i64::MAX,
            token => token.parse().map_err(bad_token)?,
        };
        let size = if request.page_size == 0 { USUAL_PAGE } else { request.page_size };
        let size = size.min(LARGEST_PAGE);
        self.flush();
        let mut rows = self.store.audit_entries(request, tenant, newest, size + 1)?;
        let next = if rows.len() > size as usize { rows.pop() } else { None };
        Ok(v1::ListAuditEntriesResponse {
            entries: rows.into_iter().map(|(_, entry)| entry).collect(),
            next_page_token: next.map(|(number, _)| number.to_string()).unwrap_or_default(),
        })
    }
}

/// Adds an entry to one tenant's, and returns false if it was only counted: as a repeat of the last,
/// or as part of a flood.
fn gather(entries: &mut Vec<AuditEntry>, mut entry: AuditEntry) -> bool {
    let is_stranger = entry.tenant.is_empty();
    let room = if is_stranger { limits::UNSTORED_REFUSALS } else { limits::UNSTORED_AUDIT_ENTRIES };
    if entries.len() >= room {
        let AuditEntry { time, tenant, count, .. } = entry;
        entry = AuditEntry { time, tenant, count, action: OMITTED.into(), ..Default::default() };
    }
    if let Some(last) = entries.last_mut()
        && *last == (AuditEntry { time: last.time, count: last.count, ..entry.clone() })
    {
        last.count += entry.count;
        return false;
    }
    entries.push(entry);
    true
}

/// Callers choose some of an entry's text, which an admin will read on a terminal.
fn plain(text: &str) -> String {
    text[..text.floor_char_boundary(TEXT_BYTES)].replace(char::is_control, " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_counted_in_bounded_room_and_costs_no_other_tenant_an_entry() {
        let audit = Audit::new(Arc::new(Store::open(None).unwrap()));
        for port in 0..5000 {
            let stranger = Actor { address: format!("127.0.0.1:{port}"), ..Actor::default() };
            audit.record(&stranger, "credential.refuse", "", &Ok(()));
        }
        for _ in 0..3 {
            audit.record(&Actor::server(), "config.reload", "a\n\x1b[2Jb", &Ok(()));
        }
        let request = v1::ListAuditEntriesRequest { page_size: 1000, ..Default::default() };
        let entries = audit.list(&request, None).unwrap().entries;
        assert_eq!(entries.len(), limits::UNSTORED_REFUSALS + 2);
        assert_eq!((&*entries[0].target, entries[0].count), ("a  [2Jb", 3));
        assert_eq!(entries[1].action, OMITTED);
        assert_eq!(entries[1..].iter().map(|entry| entry.count).sum::<u64>(), 5000);
    }

    #[test]
    fn only_a_tenants_own_entries_push_its_oldest_out() {
        let store = Store::open(None).unwrap();
        let entry = |tenant: &str, count| AuditEntry {
            tenant: tenant.into(),
            count,
            ..AuditEntry::default()
        };
        let entries = [entry("a", 1), entry("b", 2), entry("b", 3), entry("b", 4)];
        store.add_audit_entries(&entries, 2).unwrap();
        let kept = store.audit_entries(&Default::default(), None, i64::MAX, 9).unwrap();
        assert_eq!(kept.iter().map(|(_, entry)| entry.count).collect::<Vec<_>>(), [4, 3, 1]);
    }
}
