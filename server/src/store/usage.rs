//! The table of usage.

use std::collections::BTreeMap;
use std::ops::{AddAssign, Range};

use rusqlite::params;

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
}

impl AddAssign for Amount {
    fn add_assign(&mut self, more: Self) {
        self.device_seconds += more.device_seconds;
        self.memory_byte_seconds += more.memory_byte_seconds;
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Other(format!("stored labels are damaged: {error}"))
    }
}

impl Store {
    /// Adds all of it, or none.
    pub fn add_usage(&self, rows: &BTreeMap<Key, Amount>) -> Result<()> {
        let mut database = self.database.lock();
        let transaction = database.transaction()?;
        for (Key { hour, tenant, device, labels }, amount) in rows {
            let mut statement = transaction.prepare(
                "INSERT INTO usage VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE
                 SET device_seconds = device_seconds + ?5, memory_byte_seconds = memory_byte_seconds + ?6",
            )?;
            statement.execute(params![
                hour,
                tenant,
                device,
                serde_json::to_string(labels)?,
                amount.device_seconds,
                amount.memory_byte_seconds
            ])?;
        }
        Ok(transaction.commit()?)
    }

    /// Stops when `visit` returns false.
    pub fn each_usage(
        &self,
        hours: &Range<i64>,
        tenant: Option<&str>,
        mut visit: impl FnMut(Key, Amount) -> bool,
    ) -> Result<()> {
        let database = self.database.lock();
        let mut statement = database.prepare(
            "SELECT * FROM usage WHERE hour >= ?1 AND hour < ?2 AND (?3 IS NULL OR tenant = ?3)",
        )?;
        let mut rows = statement.query(params![hours.start, hours.end, tenant])?;
        while let Some(row) = rows.next()? {
            let key = Key {
                hour: row.get(0)?,
                tenant: row.get(1)?,
                device: row.get(2)?,
                labels: serde_json::from_str(&row.get::<_, String>(3)?)?,
            };
            if !visit(key, Amount { device_seconds: row.get(4)?, memory_byte_seconds: row.get(5)? })
            {
                break;
            }
        }
        Ok(())
    }
}
