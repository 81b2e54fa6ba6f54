//! The header of a .npy file: a Python dictionary with the type, the order and the shape.
//!
//! npyz reads headers only as today's NumPy writes them, so each is first rewritten in that form.

use anyhow::{Context, Result, bail, ensure};
use npyz::{NpyHeader, TypeChar, TypeStr};
use py_literal::Value;

use super::element_type::{self, RECORDS};

const DAMAGED: &str = "its .npy header is damaged";
/// NumPy's own limit.
const MOST_HEADER_BYTES: usize = 10_000;
/// The parser takes time exponential in the nesting. Plain numbers need one bracket for the
/// dictionary and one for the shape, and a type such as `<M8[s]` needs a third.
const MOST_BRACKETS: usize = 3;

/// A file's header, the type of its elements, and the bytes that follow.
pub(super) fn parse(file: &[u8]) -> Result<(NpyHeader, TypeStr, &[u8])> {
    let (text, data) = split(file)?;
    let text = as_python_3(&String::from_utf8_lossy(text));
    ensure!(!text.contains("'descr':[") && !text.contains("'descr':("), RECORDS);
    let brackets = text.matches(['(', '[', '{']).count();
    ensure!(text.len() <= MOST_HEADER_BYTES && brackets <= MOST_BRACKETS, DAMAGED);

    let Ok(Value::Dict(entries)) = text.parse() else { bail!(DAMAGED) };
    let entry = |name: &str| {
        let found = entries.iter().find(|(key, _)| key.as_string().is_some_and(|key| key == name));
        found.map(|(_, value)| value).with_context(|| format!("{DAMAGED}: it has no '{name}'"))
    };
    let kind = element_type::parse(entry("descr")?.as_string().context(DAMAGED)?)?;
    let order = entry("fortran_order")?;
    let shape = entry("shape")?;

    // NumPy takes any byte but 0 for True, and npyz only 1.
    let descr = if kind.type_char() == TypeChar::Bool { "|u1".into() } else { kind.to_string() };
    let usual = format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': {shape}}}");
    let length = u32::try_from(usual.len())?.to_le_bytes();
    let rewritten = [b"\x93NUMPY\x02\0", &length[..], usual.as_bytes()].concat();
    let header = NpyHeader::from_reader(&rewritten[..]).context(DAMAGED)?;
    Ok((header, kind, data))
}

/// The header's text, and the data.
fn split(file: &[u8]) -> Result<(&[u8], &[u8])> {
    let (length, rest) = match file.get(6..) {
        Some(&[1, 0, a, b, ref rest @ ..]) => (u16::from_le_bytes([a, b]).into(), rest),
        Some(&[2 | 3, 0, a, b, c, d, ref rest @ ..]) => (u32::from_le_bytes([a, b, c, d]), rest),
        Some(&[major @ (4..), minor, ..]) => {
            bail!("it is in version {major}.{minor} of the .npy format, and only 1 to 3 are known")
        }
        _ => bail!(DAMAGED),
    };
    rest.split_at_checked(usize::try_from(length)?).context(DAMAGED)
}

/// The same dictionary with single quotes and no spacing, and without Python 2's `3L` and `u'descr'`.
fn as_python_3(text: &str) -> String {
    let mut rewritten = String::new();
    let mut is_in_string = false;
    for letter in text.chars() {
        match letter {
            '\'' | '"' => {
                if !is_in_string && rewritten.ends_with('u') {
                    rewritten.pop();
                }
                is_in_string = !is_in_string;
                rewritten.push('\'');
            }
            _ if is_in_string => rewritten.push(letter),
            'L' if rewritten.ends_with(|last: char| last.is_ascii_digit()) => {}
            // One space stays after a digit, so that a damaged `(1 2,)` does not become `(12,)`.
            _ if letter.is_ascii_whitespace() => {
                if rewritten.ends_with(|last: char| last.is_ascii_digit()) {
                    rewritten.push(' ');
                }
            }
            _ => rewritten.push(letter),
        }
    }
    rewritten
}
