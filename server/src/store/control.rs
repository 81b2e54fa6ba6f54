//! What admins have stopped, and the audit log.

use std::collections::BTreeSet;

use prost_types::Timestamp;
use remgpu_proto::v1::{AuditEntry, ListAuditEntriesRequest};
use rusqlite::{Connection, params};

use super::format::{DATABASE, open_to_read};
use super::{Result, Store};

const MICROS: i64 = 1_000_000;

/// What an admin can stop beyond a restart.
#[derive(Clone, Copy)]
pub enum Hold {
    Tenant,
    Device,
}

impl Hold {
    fn kind(self) -> &'static str {
        match self {
            Self::Tenant => "tenant",
            Self::Device => "device",
        }
    }
}

/// Adds what a store of the present format may lack. Backups and checks need none of it.
pub(super) fn extend(database: &Connection) -> Result<()> {
    if database.table_exists(None, "audit")? {
        return Ok(());
    }
    Ok(database.execute_batch(
        "BEGIN;
        CREATE TABLE holds (
            kind TEXT NOT NULL, name TEXT NOT NULL, reason TEXT NOT NULL, PRIMARY KEY (kind, name)
        ) STRICT, WITHOUT ROWID;
        CREATE TABLE audit (
            number INTEGER PRIMARY KEY,
            micros INTEGER NOT NULL,
            tenant TEXT NOT NULL,
            person TEXT NOT NULL,
            credential TEXT NOT NULL,
            address TEXT NOT NULL,
            action TEXT NOT NULL,
            target TEXT NOT NULL,
            failure TEXT NOT NULL,
            count INTEGER NOT NULL
        ) STRICT;
        CREATE INDEX audit_by_tenant ON audit (tenant, number);
        ALTER TABLE usage ADD COLUMN uploaded_bytes INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE usage ADD COLUMN downloaded_bytes INTEGER NOT NULL DEFAULT 0;
        COMMIT",
    )?)
}

fn micros(time: Timestamp) -> i64 {
    time.seconds.saturating_mul(MICROS).saturating_add(i64::from(time.nanos) / 1000)
}

fn timestamp(micros: i64) -> Timestamp {
    let nanos = i32::try_from(micros.rem_euclid(MICROS) * 1000).unwrap_or(0);
    Timestamp { seconds: micros.div_euclid(MICROS), nanos }
}

impl Store {
    /// Keeps a hold with its reason or, given none, lifts it.
    pub fn set_hold(&self, hold: Hold, name: &str, reason: Option<&str>) -> Result<()> {
        self.write(|transaction| {
            let kind = hold.kind();
            transaction.execute("DELETE FROM holds WHERE kind = ? AND name = ?", [kind, name])?;
            if let Some(reason) = reason {
                transaction.execute("INSERT INTO holds VALUES (?, ?, ?)", [kind, name, reason])?;
            }
            Ok(())
        })
    }

    /// The names and reasons of the holds of one kind.
    pub fn holds(&self, hold: Hold) -> Result<Vec<(String, String)>> {
        let database = self.database.lock();
        let mut statement = database.prepare("SELECT name, reason FROM holds WHERE kind = ?")?;
        let rows = statement.query_map([hold.kind()], |row| Ok((row.get(0)?, row.get(1)?)))?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    /// Adds all of them or none, and leaves each of their tenants its newest `kept`.
    pub fn add_audit_entries(&self, entries: &[AuditEntry], kept: u32) -> Result<()> {
        self.write(|transaction| {
            let mut insert =
                transaction.prepare("INSERT INTO audit VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
            for entry in entries {
                insert.execute(params![
                    entry.time.map_or(0, micros),
                    entry.tenant,
                    entry.person,
                    entry.credential,
                    entry.address,
                    entry.action,
                    entry.target,
                    entry.failure,
                    entry.count.cast_signed()
                ])?;
            }
            let prune = "DELETE FROM audit WHERE tenant = ?1 AND number <=
                (SELECT number FROM audit WHERE tenant = ?1 ORDER BY number DESC LIMIT 1 OFFSET ?2)";
            for tenant in entries.iter().map(|entry| &entry.tenant).collect::<BTreeSet<_>>() {
                transaction.execute(prune, params![tenant, kept])?;
            }
            Ok(())
        })
    }

    /// Up to `most` entries with their numbers, from number `newest` down. It holds up no writer.
    pub fn audit_entries(
        &self,
        wanted: &ListAuditEntriesRequest,
        tenant: Option<&str>,
        newest: i64,
        most: u32,
    ) -> Result<Vec<(i64, AuditEntry)>> {
        let (database, _) = open_to_read(&self.files.folder.join(DATABASE))?;
        let mut statement = database.prepare(
            "SELECT * FROM audit WHERE number <= ?1 AND micros >= ?2 AND micros < ?3
             AND (?4 IS NULL OR tenant = ?4) AND (?5 = '' OR person = ?5)
             AND substr(action, 1, length(?6)) = ?6 ORDER BY number DESC LIMIT ?7",
        )?;
        let since = wanted.since.map_or(i64::MIN, micros);
        let until = wanted.until.map_or(i64::MAX, micros);
        let values = params![newest, since, until, tenant, wanted.person, wanted.action, most];
        let rows = statement.query_map(values, |row| {
            let entry = AuditEntry {
                time: Some(timestamp(row.get(1)?)),
                tenant: row.get(2)?,
                person: row.get(3)?,
                credential: row.get(4)?,
                address: row.get(5)?,
                action: row.get(6)?,
                target: row.get(7)?,
                failure: row.get(8)?,
                count: row.get::<_, i64>(9)?.cast_unsigned(),
            };
            Ok((row.get(0)?, entry))
        })?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    /// The free and the total bytes of its file system.
    pub fn disk_space(&self) -> Option<(u64, u64)> {
        let disk = rustix::fs::statvfs(&self.files.folder).ok()?;
        let bytes = |blocks: u64| blocks.saturating_mul(disk.f_frsize);
        Some((bytes(disk.f_bavail), bytes(disk.f_blocks)))
    }
}
