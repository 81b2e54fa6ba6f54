//! One number, as spreadsheets, NumPy and Fortran write it.

use remgpu_client::Complex64;

/// The decimal mark. The other one may separate thousands.
#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Decimal {
    #[value(alias = ".")]
    Point,
    #[value(alias = ",")]
    Comma,
}

/// A number, and whether it was written with an imaginary part.
pub fn parse(text: &str, decimal: Decimal) -> Option<(Complex64, bool)> {
    let text = text.trim();
    if let Some(real) = real(text, decimal) {
        return Some((real.into(), false));
    }
    let inner = text.strip_prefix('(').and_then(|text| text.strip_suffix(')')).unwrap_or(text);
    let inner = inner.strip_suffix(['j', 'i'])?;
    let mut signs = inner.rmatch_indices(['+', '-']).map(|(at, _)| at);
    let (re, im) = match signs.find(|&at| at > 0 && !inner[..at].ends_with(['e', 'E'])) {
        Some(at) => (real(inner[..at].trim(), decimal)?, inner[at..].replace(' ', "")),
        None => (0.0, inner.into()),
    };
    Some((Complex64::new(re, real(&im, decimal)?), true))
}

pub fn is_number(text: &str) -> bool {
    parse(text, Decimal::Point).or_else(|| parse(text, Decimal::Comma)).is_some()
}

fn real(text: &str, decimal: Decimal) -> Option<f64> {
    let quick = || text.parse().ok().filter(|_| decimal == Decimal::Point || !text.contains('.'));
    let value: f64 = quick().or_else(|| plain(text, decimal)?.parse().ok())?;
    // Digits that overflow would otherwise pass for infinity.
    (!value.is_infinite() || !text.contains(|c: char| c.is_ascii_digit())).then_some(value)
}

/// Rewrites a number in the form that Rust parses.
fn plain(text: &str, decimal: Decimal) -> Option<String> {
    let (mark, other) = if decimal == Decimal::Point { ('.', ',') } else { (',', '.') };
    let text = text.replace('\u{2212}', "-").replace('\u{221e}', "inf").replace(['d', 'D'], "e");
    let (whole, fraction) =
        text.split_once(mark).map_or((&*text, None), |(whole, rest)| (whole, Some(rest)));
    let mut groups = whole.split([other, ' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}']);
    let mut plain = groups.next()?.to_owned();
    let lead = plain.trim_start_matches(['+', '-']);
    let may_have_groups =
        (1..=3).contains(&lead.len()) && !lead.starts_with('0') && is_digits(lead);
    for group in groups {
        if !may_have_groups || group.len() != 3 || !is_digits(group) {
            return None;
        }
        plain += group;
    }
    match fraction {
        // "1," is a number and a delimiter.
        Some("") if decimal == Decimal::Comma => None,
        Some(_) if decimal == Decimal::Comma && whole.is_empty() => None,
        Some(fraction) => Some(format!("{plain}.{fraction}")),
        None => Some(plain),
    }
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}
