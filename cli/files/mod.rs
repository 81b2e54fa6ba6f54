//! Arrays in users' files: .npy, and text as people save it.

mod array;
mod column;
mod npy;
pub mod number;
pub mod raw;
mod summary;
mod table;

use std::fs;
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, bail};

pub use array::{Array, Dtype, Stored};
pub use number::Decimal;
pub use table::decode as text_of;

/// What a user may say about text where its content leaves doubt.
#[derive(clap::Args, Default)]
pub struct TextOptions {
    /// What separates a text table's columns: a character, tab or space [default: detected]
    #[arg(long, value_name = "CHAR", value_parser = table::parse_delimiter)]
    delimiter: Option<u8>,
    /// The decimal mark in text [default: detected]
    #[arg(long, value_name = "MARK")]
    decimal: Option<Decimal>,
    /// Ignore this many lines at the top of text [default: titles and headers are detected]
    #[arg(long, value_name = "LINES")]
    skip: Option<usize>,
    /// What to do with a table's rows that are labelled Total, Mean or the like [default: point them out]
    #[arg(long, value_name = "ACTION")]
    totals: Option<summary::Totals>,
}

/// Which column of a table to read.
#[derive(Clone, Copy)]
pub struct Column<'a> {
    /// A name, or a number from 1.
    pub label: &'a str,
    /// It may have been meant for another file, so a file of one column ignores it.
    pub is_shared: bool,
}

/// Reads a file, or stdin for `-`. The content decides the format, not the name.
pub fn read(path: &Path, column: Option<Column<'_>>, options: &TextOptions) -> Result<Array> {
    read_either(path, column, |text| column::read(text, column, options))
}

/// As [`read`], but a text table is taken whole.
pub fn read_matrix(path: &Path, options: &TextOptions) -> Result<Array> {
    read_either(path, None, |text| column::read_all(text, options))
}

fn read_either(
    path: &Path,
    column: Option<Column<'_>>,
    read_text: impl Fn(&str) -> Result<column::Reading>,
) -> Result<Array> {
    let attempt = || {
        let mut bytes = Vec::new();
        if path == "-" {
            io::stdin().read_to_end(&mut bytes)?;
        } else {
            bytes = fs::read(path)?;
        }
        match &bytes[..] {
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => npy::read(&bytes, column),
            [b'P', b'K', 3, 4, ..] => {
                bail!("it is a zip archive, such as .npz or .xlsx; save one array as .npy or text")
            }
            [0x1f, 0x8b, ..] => bail!("it is compressed; unpack it with gunzip first"),
            _ => {
                let reading = read_text(&table::decode(&bytes)?)?;
                for warning in reading.warnings {
                    eprintln!("warning: {}: {warning}", path.display());
                }
                Ok(reading.array)
            }
        }
    };
    attempt().with_context(|| path.display().to_string())
}

/// Writes text to stdout, or a file: .npy if its name says so, else text. A file appears whole or
/// not at all. Text has `per_line` elements on each line.
pub fn write<T: Stored>(
    path: Option<&Path>,
    values: &[T],
    shape: &[u64],
    per_line: usize,
) -> Result<()> {
    let text = |out: &mut dyn Write| {
        for line in values.chunks(per_line) {
            writeln!(
                out,
                "{}",
                line.iter().map(|value| value.text()).collect::<Vec<_>>().join("\t")
            )?;
        }
        Ok(())
    };
    write_either(path, text, |out| npy::write(out, values, shape))
}

fn write_either(
    path: Option<&Path>,
    text: impl Fn(&mut dyn Write) -> Result<()>,
    npy: impl Fn(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let text = |out: &mut dyn Write| {
        let mut out = BufWriter::new(out);
        text(&mut out)?;
        Ok(out.flush()?)
    };
    let Some(path) = path.filter(|&path| path != "-") else {
        return text(&mut io::stdout().lock());
    };
    let is_npy = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy"));
    let fill = |out: &mut dyn Write| if is_npy { npy(out) } else { text(out) };
    replace(path, fill).with_context(|| format!("cannot write {}", path.display()))
}

fn replace(path: &Path, fill: impl Fn(&mut dyn Write) -> Result<()>) -> Result<()> {
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return fill(&mut fs::File::create(path)?);
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let permissions =
        existing.map_or(fs::Permissions::from_mode(0o666), |existing| existing.permissions());
    let mut file = tempfile::Builder::new()
        .permissions(permissions)
        .tempfile_in(path.parent().unwrap_or(&path))?;
    fill(&mut file)?;
    file.persist(path)?;
    Ok(())
}
