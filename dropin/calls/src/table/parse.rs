//! Reads the table's text. That is part of the build, so a mistake in it is a panic, which the
//! drop-in library's build script meets first.

use super::{Factor, Mode, Novelty, Role, Signature};
use crate::Library;

/// One of the names that a row stands for.
struct Variant {
    name: String,
    /// The first letter of its first choice, which for BLAS and its kin is its type.
    letter: Option<char>,
    is_wide: bool,
}

pub(super) fn signatures(text: &str) -> Vec<Signature> {
    let mut all = Vec::new();
    let rows = text.replace("\n ", " ");
    for row in rows.lines().filter(|row| !row.is_empty() && !row.starts_with('#')) {
        let words: Vec<_> = row.split_whitespace().collect();
        let [mode, pattern, arguments @ ..] = &words[..] else { panic!("no name in {row:?}") };
        for variant in variants(pattern) {
            let roles = arguments.iter().map(|word| role(word, arguments, &variant)).collect();
            let library = Library::of_function(&variant.name);
            all.push(Signature { name: variant.name, library, mode: self::mode(mode), roles });
        }
    }
    all
}

fn variants(pattern: &str) -> Vec<Variant> {
    if let Some(narrow) = pattern.strip_suffix("[_64]") {
        let widen = |each: Variant| Variant { name: each.name + "_64", is_wide: true, ..each };
        return variants(narrow)
            .into_iter()
            .chain(variants(narrow).into_iter().map(widen))
            .collect();
    }
    let Some((before, rest)) = pattern.split_once('{') else {
        return vec![Variant { name: pattern.into(), letter: None, is_wide: false }];
    };
    let (choices, after) = rest.split_once('}').expect("braces are closed");
    let mut all = Vec::new();
    for choice in choices.split(',') {
        for ending in variants(after) {
            let name = [before, choice, &ending.name].concat();
            all.push(Variant { name, letter: choice.chars().next(), is_wide: false });
        }
    }
    all
}

fn mode(word: &str) -> Mode {
    match word {
        "work" => Mode::Work,
        "run" => Mode::Run,
        "set" => Mode::Set,
        "ask" => Mode::Ask,
        "read" => Mode::Read,
        "own" => Mode::Own,
        "fence" => Mode::Fence,
        _ => panic!("{word:?} is no mode"),
    }
}

fn role(word: &str, arguments: &[&str], variant: &Variant) -> Role {
    let unnamed = word.split_once(':').map_or(word, |(_, role)| role);
    let (kind, product) = unnamed.trim_end_matches(')').split_once('(').unwrap_or((unnamed, ""));
    let size = || product.split('*').map(|text| factor(text, arguments, variant)).collect();
    match kind {
        "enum" => Role::Enum,
        "long" => Role::Long,
        "size" => Role::Size { is_wide: variant.is_wide },
        "wide" => Role::Size { is_wide: true },
        "any" => Role::Any,
        "float" => Role::Real { is_double: false },
        "double" => Role::Real { is_double: true },
        "device" => Role::Device,
        "stream" => Role::Stream,
        "own_stream" => Role::OwnStream,
        "handle" | "object" => Role::Object,
        "changed" => Role::Changed,
        "gone" => Role::Gone,
        "new" => Role::New(Novelty::Descriptor),
        "new_handle" => Role::New(Novelty::Handle),
        "new_plan" => Role::New(Novelty::Plan),
        "which" => Role::Which,
        "pointer_mode" => Role::PointerMode,
        "scale_type" => Role::ScaleType,
        "tensor_type" => Role::TensorType,
        "in" => Role::In(size()),
        "out" => Role::Out(size()),
        "scratch" => Role::Scratch(size()),
        "scalar" => Role::Scalar(size()),
        "result" => Role::Result(size()),
        _ => panic!("{word:?} of {} is no role", variant.name),
    }
}

fn factor(text: &str, arguments: &[&str], variant: &Variant) -> Factor {
    let constant = match (text, variant.letter) {
        ("T" | "R", Some('H')) => Some(2),
        ("T" | "R", Some('S')) | ("R", Some('C')) => Some(4),
        ("T" | "R", Some('D')) | ("T", Some('C')) | ("R", Some('Z')) => Some(8),
        ("T", Some('Z')) => Some(16),
        ("I", _) => Some(if variant.is_wide { 8 } else { 4 }),
        _ => text.parse().ok(),
    };
    if let Some(bytes) = constant {
        return Factor::Constant(bytes);
    }
    let (name, property) = text.split_at(text.find(['.', '-']).unwrap_or(text.len()));
    let is_named = |word: &&str| word.split_once(':').is_some_and(|(own, _)| own == name);
    match (arguments.iter().position(is_named), property) {
        (Some(index), "") => Factor::Value(index),
        (Some(index), "-1") => Factor::Predecessor(index),
        (Some(index), ".size") => Factor::TypeSize(index),
        (Some(index), ".parts") => Factor::TypeParts(index),
        (Some(index), ".real") => Factor::ComputeSize(index),
        (Some(index), ".scalar") => Factor::ScalarSize(index),
        _ => panic!("{text:?} of {} is no factor", variant.name),
    }
}
