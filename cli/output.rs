//! Tables and JSON on stdout.

use std::io::{self, Write};

use anyhow::{Context, Result};
use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage};

/// Prints rows in aligned columns.
pub fn table<const COLUMNS: usize>(
    header: [&str; COLUMNS],
    rows: impl Iterator<Item = [String; COLUMNS]>,
) -> Result<()> {
    let rows: Vec<_> = [header.map(String::from)].into_iter().chain(rows).collect();
    let widths: [_; COLUMNS] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
    });
    let mut out = io::stdout().lock();
    for row in rows {
        let line: String =
            row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}

/// Prints a `remgpu.v1` message in protobuf's JSON form, as grpcurl would.
pub fn message_as_json(name: &str, message: &impl Message) -> Result<()> {
    let pool = DescriptorPool::decode(remgpu_client::proto::DESCRIPTORS)?;
    let descriptor =
        pool.get_message_by_name(&format!("remgpu.v1.{name}")).context("unknown message")?;
    let message = DynamicMessage::decode(descriptor, &message.encode_to_vec()[..])?;
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string_pretty(&message)?)?)
}
