//! Finds `#include` and `#define` lines in C.

use std::ops::Range;

pub(super) enum Directive {
    Include(Include),
    /// What follows `#define`.
    Define(String),
}

#[derive(Clone)]
pub(super) struct Include {
    /// What follows `#include`, and where that is in the text.
    pub operand: String,
    pub place: Range<usize>,
}

pub(super) fn scan(text: &str) -> Vec<Directive> {
    let plain = blanked(text);
    let mut directives = Vec::new();
    let mut end = 0;
    for line in plain.split_inclusive(['\n', '\r']) {
        end += line.len();
        let Some(rest) = line.trim_start().strip_prefix('#').map(str::trim_start) else { continue };
        let word = rest.find(|letter: char| !letter.is_ascii_alphabetic() && letter != '_');
        let (word, rest) = rest.split_at(word.unwrap_or(rest.len()));
        let start = end - rest.trim_start().len();
        let operand = rest.trim().to_owned();
        let place = start..start + operand.len();
        match word {
            "include" => directives.push(Directive::Include(Include { operand, place })),
            "define" => directives.push(Directive::Define(operand)),
            _ => {}
        }
    }
    directives
}

/// The text with a space for each byte of a comment, or of a line's continuation.
fn blanked(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(next) = rest.find(['/', '\\', '"', '\'']) {
        plain += &rest[..next];
        rest = &rest[next..];
        let (length, is_blank) = match rest.as_bytes() {
            [b'/', b'*', ..] => (rest[2..].find("*/").map_or(rest.len(), |end| end + 4), true),
            [b'/', b'/', ..] => (rest.find(['\n', '\r']).unwrap_or(rest.len()), true),
            [b'\\', b'\r', b'\n', ..] => (3, true),
            [b'\\', b'\n', ..] => (2, true),
            [b'"' | b'\'', ..] => (literal_length(rest), false),
            _ => (1, false),
        };
        let (piece, after) = rest.split_at(length);
        match is_blank {
            true => plain.extend(std::iter::repeat_n(' ', length)),
            false => plain += piece,
        }
        rest = after;
    }
    plain + rest
}

/// Of the string or character that starts the text. One that is not closed ends with its line.
pub(super) fn literal_length(text: &str) -> usize {
    let mut letters = text.char_indices();
    let quote = letters.next().map(|(_, quote)| quote);
    while let Some((index, letter)) = letters.next() {
        match letter {
            '\\' => drop(letters.next()),
            '\n' | '\r' => return index,
            _ if Some(letter) == quote => return index + 1,
            _ => {}
        }
    }
    text.len()
}
