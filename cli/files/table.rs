//! Splits text into cells, and finds where its data starts.

use std::borrow::Cow;
use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use encoding_rs::{Encoding, WINDOWS_1252};

use super::number::is_number;

/// Stands for any run of spaces and tabs.
const SPACES: u8 = b' ';
/// Keeps each line whole. `decode` lets no NUL through.
pub(super) const NO_DELIMITER: u8 = 0;
/// The delimiter is judged by this many lines from the end, where titles cannot mislead.
const SAMPLE_LINES: usize = 200;
const MISSING_MARKS: [&str; 7] = ["na", "n/a", "#n/a", "null", "none", "-", "?"];

pub(super) fn parse_delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        b"space" => Ok(SPACES),
        b"none" => Ok(NO_DELIMITER),
        &[byte] if byte.is_ascii() => Ok(byte),
        _ => Err("give one ASCII character, tab, space or none"),
    }
}

/// Text with `\n` line ends. Without a byte-order mark it is UTF-8 or else Windows-1252.
pub fn decode(bytes: &[u8]) -> Result<String> {
    let text = match (Encoding::for_bom(bytes), str::from_utf8(bytes)) {
        (None, Ok(text)) => Cow::Borrowed(text),
        _ => WINDOWS_1252.decode(bytes).0,
    };
    ensure!(!text.contains('\0'), "it is neither .npy nor text (UTF-16 needs its byte-order mark)");
    Ok(text
        .trim_end_matches('\u{1a}')
        .replace("\r\n", "\n")
        .replace('\r', "\n")
        .replace('\u{feff}', ""))
}

pub(super) struct Row {
    pub line: usize,
    /// Trimmed, and without empty ones at the end.
    pub cells: Vec<String>,
    /// How many cells it had with those.
    written: usize,
}

impl Row {
    fn has_number(&self) -> bool {
        self.cells.iter().any(|cell| is_number(cell))
    }

    /// It has numbers in the same columns, as far as both go.
    fn is_like(&self, other: &Self) -> bool {
        self.cells.iter().zip(&other.cells).all(|(own, other)| is_number(own) == is_number(other))
    }

    fn is_comment(&self) -> bool {
        self.cells[0].starts_with('#') && !self.is_damaged_value() || self.cells[0].starts_with('%')
    }

    /// A lone cell like `1.2.3` or `NA` is not a title, and skipping it would lose an element.
    fn is_damaged_value(&self) -> bool {
        let looks_numeric = |cell: &str| {
            cell.trim_start_matches(['+', '-', '.', '$', '€', '£'])
                .starts_with(|c: char| c.is_ascii_digit())
                && cell.chars().filter(|c| c.is_alphabetic()).count() < 4
        };
        let is_error =
            |cell: &str| cell.starts_with('#') && cell.ends_with(['!', '?']) && !cell.contains(' ');
        let is_missing =
            |cell: &str| MISSING_MARKS.contains(&&*cell.to_lowercase()) || is_error(cell);
        self.cells.iter().all(|cell| looks_numeric(cell) || is_missing(cell))
    }
}

pub(super) struct Table {
    /// Titles and headers.
    pub above: Vec<Row>,
    pub rows: Vec<Row>,
    pub width: usize,
}

impl Table {
    pub fn parse(text: &str, delimiter: u8, skip: usize) -> Result<Self> {
        let mut all = split(text, delimiter)?;
        let is_data = |row: &Row| row.line > skip && !row.is_comment() && row.has_number();
        let mut counts = BTreeMap::new();
        for row in all.iter().filter(|row| is_data(row)) {
            let (count, last_line) = counts.entry(row.cells.len()).or_insert((0, 0));
            *count += 1;
            *last_line = row.line;
        }
        let Some((&usual, _)) = counts.iter().max_by_key(|&(_, count)| count) else {
            match all.iter().rfind(|row| row.line > skip && !row.is_comment()) {
                Some(row) => {
                    bail!("it has no numbers: line {} is {:.60?}", row.line, row.cells.join(" "))
                }
                None => bail!("it has no numbers"),
            }
        };

        let starts_data = |row: &Row| {
            let is_all_numbers = row.cells.iter().all(|cell| is_number(cell));
            is_data(row) && (row.cells.len() == usual || is_all_numbers)
                || row.line > skip && row.is_damaged_value()
        };
        let first_whole = all.iter().position(starts_data).unwrap_or(0);
        // Rows that lack their last values look like titles, but those do not follow a header.
        let is_short_data = |row: &&Row| is_data(row) && row.is_like(&all[first_whole]);
        let short = all[..first_whole].iter().rev().take_while(is_short_data).count();
        let above_short = all[..first_whole - short].last();
        let follows_header = above_short.is_some_and(|row| row.cells.len() >= usual);
        let mut rows =
            all.split_off(if follows_header { first_whole - short } else { first_whole });
        rows.retain(|row| !row.is_comment());
        Ok(Self { above: all, width: widest(&rows), rows })
    }

    /// Removes the rows on these lines, which are in ascending order.
    pub fn leave_out(&mut self, lines: &[usize]) {
        self.rows.retain(|row| lines.binary_search(&row.line).is_err());
        self.width = widest(&self.rows);
    }

    /// A row with cells left out, not merely left empty, may have the rest in the wrong columns.
    pub fn ragged_row(&self) -> Option<&Row> {
        self.rows.iter().find(|row| row.written < self.width)
    }

    /// The line just above the data, if it may be a row whose values are missing and not a title.
    pub fn doubtful_title(&self) -> Option<&Row> {
        let (row, higher) = self.above.split_last()?;
        let follows_header = higher.last().is_some_and(|above| above.cells.len() >= self.width);
        // In a row of units, a dash stands for none.
        let is_missing =
            |cell: &String| cell != "-" && MISSING_MARKS.contains(&&*cell.to_lowercase());
        let has_gap = row.cells.len() < self.width || row.cells.iter().any(is_missing);
        let is_like_data = follows_header || row.has_number() && row.is_like(self.rows.first()?);
        (row.written >= self.width && has_gap && is_like_data && !row.is_comment()).then_some(row)
    }

    /// The lines above the data that have a name for each column, nearest first.
    pub fn headers(&self) -> impl Iterator<Item = Vec<&str>> {
        // Columns at the end may be named, yet empty all the way down.
        let widths =
            self.width..=self.rows.iter().map(|row| row.written).min().unwrap_or(0).max(self.width);
        self.above.iter().rev().map(Self::names).filter(move |names| widths.contains(&names.len()))
    }

    fn names(row: &Row) -> Vec<&str> {
        let mut names: Vec<_> = row.cells.iter().map(String::as_str).collect();
        // NumPy writes its header as a comment.
        match names[0].strip_prefix('#').map(str::trim) {
            Some("") if names.len() > 1 => drop(names.remove(0)),
            Some(name) => names[0] = name,
            None => {}
        }
        names
    }
}

fn widest(rows: &[Row]) -> usize {
    rows.iter().map(|row| row.cells.len()).max().unwrap_or(0)
}

pub(super) fn detect_delimiter(text: &str, comma_is_decimal: bool) -> u8 {
    if let Some(&[delimiter]) =
        text.lines().next().and_then(|line| line.strip_prefix("sep=")).map(str::as_bytes)
    {
        return delimiter;
    }
    let is_data = |line: &&str| !line.trim().is_empty() && !line.starts_with(['#', '%']);
    let lines: Vec<_> = text.lines().rev().filter(is_data).take(SAMPLE_LINES).collect();
    // Line by line, since a sample may start inside a quoted cell.
    let rows = |delimiter| {
        lines.iter().flat_map(|line| split(line, delimiter).unwrap_or_default()).collect::<Vec<_>>()
    };
    let numeric_rows =
        |delimiter| rows(delimiter).into_iter().filter(Row::has_number).collect::<Vec<_>>();

    let most = [b'\t', b';', b'|', b',', SPACES]
        .map(|delimiter| numeric_rows(delimiter).len())
        .into_iter()
        .max();
    for delimiter in [b'\t', b';', b'|'] {
        let split_rows = numeric_rows(delimiter).iter().filter(|row| row.written > 1).count();
        if 2 * split_rows > most.unwrap_or(0) {
            return delimiter;
        }
    }
    // Commas and spaces also occur inside cells. The right one leaves the largest share of numbers.
    let share = |delimiter| {
        let rows = numeric_rows(delimiter);
        let numbers = |row: &Row| row.cells.iter().filter(|cell| is_number(cell)).count() as f64;
        rows.iter().map(|row| numbers(row) / row.cells.len() as f64).sum::<f64>()
    };
    let has_spaced_numbers = numeric_rows(SPACES)
        .iter()
        .any(|row| row.cells.iter().filter(|c| is_number(c)).count() > 1);
    let may_be_comma = !comma_is_decimal || text.contains('"');
    let has_commas = lines.iter().any(|line| line.contains(','));
    match (share(b','), share(SPACES)) {
        (comma, spaces)
            if may_be_comma && comma >= spaces && (has_commas || !has_spaced_numbers) =>
        {
            b','
        }
        _ if !may_be_comma && share(NO_DELIMITER) >= share(SPACES) && !has_spaced_numbers => {
            NO_DELIMITER
        }
        _ => SPACES,
    }
}

fn split(text: &str, delimiter: u8) -> Result<Vec<Row>> {
    let row = |line: usize, mut cells: Vec<String>| {
        let written = cells.len();
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        (!cells.is_empty()).then_some(Row { line, cells, written })
    };
    if delimiter == SPACES {
        let cells = |line: &str| {
            line.split_ascii_whitespace().map(|cell| cell.trim_matches('"').into()).collect()
        };
        return Ok(text
            .lines()
            .zip(1..)
            .filter_map(|(text, line)| row(line, cells(text)))
            .collect());
    }
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    let mut rows = Vec::new();
    for record in reader.records() {
        let record = record?;
        let (byte, line) = record.position().map_or((0, 1), |at| (at.byte(), at.line()));
        // The reader's position is from before the blank lines that it skipped.
        let blank = text.as_bytes()[usize::try_from(byte)?..]
            .iter()
            .take_while(|&&byte| byte == b'\n')
            .count();
        let line = usize::try_from(line)? + blank;
        let is_unclosed = record.iter().any(|cell| {
            cell.lines().skip(1).any(|rest| rest.split(char::from(delimiter)).all(is_number))
        });
        ensure!(!is_unclosed, "line {line} opens a quote that runs on into rows of numbers");
        rows.extend(row(
            line,
            record.iter().map(|cell| cell.trim().trim_matches('"').into()).collect(),
        ));
    }
    Ok(rows)
}
