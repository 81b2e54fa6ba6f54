//! The ledger's rows: what each tenant used in each hour, by device and labels.

use std::collections::BTreeMap;
use std::ops::{AddAssign, Range};

use rusqlite::{Connection, params};

use super::format::{DATABASE, freeze_view, open_to_read};
use super::{Error, Result, Store};
use crate::labels::Labels;

/// One row of the ledger.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    /// Its first second.
    pub hour: i64,
    pub tenant: String,
    pub device: u32,
    pub labels: Labels,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Amount {
    pub device_seconds: f64,
    pub memory_byte_seconds: f64,
    pub uploaded_bytes: u64,
    pub downloaded_bytes: u64,
}

impl AddAssign for Amount {
    fn add_assign(&mut self, more: Self) {
        self.device_seconds += more.device_seconds;
        self.memory_byte_seconds += more.memory_byte_seconds;
        self.uploaded_bytes += more.uploaded_bytes;
        self.downloaded_bytes += more.downloaded_bytes;
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Damaged(format!("the labels of a row of usage are damaged: {error}"))
    }
}

/// The ledger as it was at one moment. Reading it holds up no writer.
pub struct UsageSnapshot(Connection);

impl Store {
    /// Adds all of it, or none.
    pub fn add_usage(&self, rows: &BTreeMap<Key, Amount>) -> Result<()> {
        self.write(|transaction| {
            let mut statement = transaction.prepare(
                "INSERT INTO usage VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT DO UPDATE
                 SET device_seconds = device_seconds + ?5, memory_byte_seconds = memory_byte_seconds + ?6,
                 uploaded_bytes = uploaded_bytes + ?7, downloaded_bytes = downloaded_bytes + ?8",
            )?;
            for (Key { hour, tenant, device, labels }, amount) in rows {
                statement.execute(params![
                    hour,
                    tenant,
                    device,
                    serde_json::to_string(labels)?,
                    amount.device_seconds,
                    amount.memory_byte_seconds,
                    amount.uploaded_bytes.cast_signed(),
                    amount.downloaded_bytes.cast_signed()
                ])?;
            }
            Ok(())
        })
    }

    /// Deletes up to `most` of the oldest rows before `hour`, and returns how many that was.
    pub fn delete_usage_before(&self, hour: i64, most: u32) -> Result<usize> {
        let query = "DELETE FROM usage WHERE (hour, tenant, device, labels) IN
            (SELECT hour, tenant, device, labels FROM usage WHERE hour < ? ORDER BY hour LIMIT ?)";
        self.write(|transaction| Ok(transaction.execute(query, params![hour, most])?))
    }

    pub fn usage_snapshot(&self) -> Result<UsageSnapshot> {
        let (database, _) = open_to_read(&self.files.folder.join(DATABASE))?;
        freeze_view(&database)?;
        Ok(UsageSnapshot(database))
    }
}

impl UsageSnapshot {
    /// Shows `visit` rows in the order of their hours, until it returns false. Decoding labels is
    /// most of the work, so they are left empty unless they are wanted.
    pub fn each(
        &self,
        hours: &Range<i64>,
        tenant: Option<&str>,
        wants_labels: bool,
        mut visit: impl FnMut(Key, Amount) -> bool,
    ) -> Result<()> {
        let mut statement = self.0.prepare(
            "SELECT * FROM usage WHERE hour >= ?1 AND hour < ?2 AND (?3 IS NULL OR tenant = ?3)
             ORDER BY hour",
        )?;
        let mut rows = statement.query(params![hours.start, hours.end, tenant])?;
        while let Some(row) = rows.next()? {
            let labels = match wants_labels {
                true => serde_json::from_str(&row.get::<_, String>(3)?)?,
                false => Labels::new(),
            };
            let key = Key { hour: row.get(0)?, tenant: row.get(1)?, device: row.get(2)?, labels };
            let amount = Amount {
                device_seconds: row.get(4)?,
                memory_byte_seconds: row.get(5)?,
                uploaded_bytes: row.get::<_, i64>(6)?.cast_unsigned(),
                downloaded_bytes: row.get::<_, i64>(7)?.cast_unsigned(),
            };
            if !visit(key, amount) {
                break;
            }
        }
        Ok(())
    }
}
