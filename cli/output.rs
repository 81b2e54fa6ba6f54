//! Tables and JSON on stdout.

use std::collections::BTreeMap;
use std::io::{self, Write};

use anyhow::{Context, Result};
use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage};

/// Prints rows in aligned columns.
pub fn table<const COLUMNS: usize>(
    header: [&str; COLUMNS],
    rows: impl Iterator<Item = [String; COLUMNS]>,
) -> Result<()> {
    columns([header.map(String::from)].into_iter().chain(rows).map(Vec::from).collect())
}

/// As `table`, for rows whose length is known only now.
pub fn columns(rows: Vec<Vec<String>>) -> Result<()> {
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    // Padding has a limit, and a compiler's log can pass it.
    let widths: Vec<_> =
        (0..rows.first().map_or(0, Vec::len)).map(|column| width(column).min(1000)).collect();
    let mut out = io::stdout().lock();
    for row in rows {
        let line: String =
            row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}

/// Prints a `remgpu.v1` message in protobuf's JSON form, as grpcurl would.
pub fn message_as_json(name: &str, message: &impl Message) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string_pretty(&reflect(name, message)?)?)?)
}

/// A `remgpu.v1` message whose fields can be walked.
pub fn reflect(name: &str, message: &impl Message) -> Result<DynamicMessage> {
    let pool = DescriptorPool::decode(remgpu_client::proto::DESCRIPTORS)?;
    let descriptor =
        pool.get_message_by_name(&format!("remgpu.v1.{name}")).context("unknown message")?;
    Ok(DynamicMessage::decode(descriptor, &message.encode_to_vec()[..])?)
}

/// An enum's value as one lower-case word.
pub fn word(value: impl std::fmt::Debug) -> String {
    format!("{value:?}").to_lowercase()
}

pub fn size(bytes: Option<u64>) -> String {
    bytes.map_or("-".into(), |bytes| indicatif::BinaryBytes(bytes).to_string())
}

pub fn labels(labels: &BTreeMap<String, String>) -> String {
    labels.iter().map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join(" ")
}

/// Prints a line of a command that must go on with its work even if nobody is reading.
pub fn mention(line: impl std::fmt::Display) -> io::Result<()> {
    match writeln!(io::stdout(), "{line}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}

/// The value of one of the schema's enums that a person's word names.
pub fn named<T>(prefix: &str, word: &str, find: fn(&str) -> Option<T>) -> Option<T> {
    let word = word.to_uppercase();
    find(&format!("{prefix}_{word}")).filter(|_| word != "UNSPECIFIED")
}
