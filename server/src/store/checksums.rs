//! The `files` table: the files that the database claims, and a CRC-32 for each block of each.
//! A block is checked by itself, so a download can start anywhere.

use std::io;

use rusqlite::{Connection, OptionalExtension, params};

use super::Result;

pub const BLOCK_BYTES: usize = 256 << 10;

#[derive(Default)]
pub struct Checksums {
    /// Of the whole file.
    pub size: u64,
    /// The last block may be short.
    blocks: Vec<u32>,
}

impl Checksums {
    pub fn append(&mut self, mut data: &[u8]) {
        while !data.is_empty() {
            let used = usize::try_from(self.size % BLOCK_BYTES as u64).unwrap_or_default();
            let so_far = if used == 0 { None } else { self.blocks.pop() };
            let (piece, rest) = data.split_at(data.len().min(BLOCK_BYTES - used));
            let mut hasher = crc32fast::Hasher::new_with_initial(so_far.unwrap_or(0));
            hasher.update(piece);
            self.blocks.push(hasher.finalize());
            self.size += piece.len() as u64;
            data = rest;
        }
    }

    /// Whether `block` is what was written at `offset`, where a block starts.
    pub fn matches(&self, offset: u64, block: &[u8]) -> bool {
        let index = usize::try_from(offset / BLOCK_BYTES as u64).unwrap_or(usize::MAX);
        self.blocks.get(index) == Some(&crc32fast::hash(block))
    }

    pub fn load(database: &Connection, name: &str) -> Result<Option<Self>> {
        let query = "SELECT size, checksums FROM files WHERE name = ?";
        let found: Option<(i64, Vec<u8>)> =
            database.query_row(query, [name], |row| row.try_into()).optional()?;
        Ok(found.map(|(size, bytes)| Self {
            size: size.cast_unsigned(),
            blocks: bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect(),
        }))
    }

    pub fn save(&self, database: &Connection, name: &str) -> Result<()> {
        let bytes: Vec<u8> = self.blocks.iter().flat_map(|sum| sum.to_le_bytes()).collect();
        let row = params![name, self.size.cast_signed(), bytes];
        database.execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?)", row)?;
        Ok(())
    }

    pub fn delete(database: &Connection, name: &str) -> Result<()> {
        database.execute("DELETE FROM files WHERE name = ?", [name])?;
        Ok(())
    }

    pub fn exist(database: &Connection, name: &str) -> Result<bool> {
        Ok(database.prepare("SELECT 1 FROM files WHERE name = ?")?.exists([name])?)
    }
}

impl io::Write for Checksums {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        self.append(data);
        Ok(data.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
