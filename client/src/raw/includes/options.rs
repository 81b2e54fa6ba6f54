//! What a compiler's options say about headers.

use std::path::{Path, PathBuf};

#[derive(Default)]
pub(super) struct Options {
    /// All but those that name directories.
    pub rest: Vec<String>,
    pub directories: Vec<PathBuf>,
    /// Each as it would follow `#define`.
    pub definitions: Vec<String>,
}

/// White space between double quotes, or after a backslash, is part of a word.
fn words(entry: &str) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    let mut previous = ' ';
    let is_gap = move |letter: char| {
        let is_escaped = std::mem::replace(&mut previous, letter) == '\\';
        is_quoted ^= letter == '"' && !is_escaped;
        letter.is_whitespace() && !is_quoted && !is_escaped
    };
    entry.split(is_gap).filter(|word| !word.is_empty())
}

impl Options {
    /// An entry may hold several options, and an option's value may be in the next entry.
    pub fn read(entries: &[String]) -> Self {
        let mut options = Self::default();
        let mut flag = "";
        for entry in entries {
            // An entry of its own needs no quotes for a path with spaces.
            let path = if flag == "-I" { Some(&entry[..]) } else { entry.strip_prefix("-I") };
            if let Some(path) = path.map(str::trim).filter(|path| Path::new(path).is_dir()) {
                options.directories.push(path.into());
                flag = "";
                continue;
            }
            let mut kept = Vec::new();
            for word in words(entry) {
                if flag.is_empty() && ["-I", "-D"].contains(&word) {
                    flag = word;
                } else {
                    let option = format!("{}{word}", std::mem::take(&mut flag));
                    kept.extend(options.note(option));
                }
            }
            options.rest.extend((!kept.is_empty()).then(|| kept.join(" ")));
        }
        options.rest.extend((!flag.is_empty()).then(|| flag.into()));
        options
    }

    /// Gives the option back if the server needs it.
    fn note(&mut self, option: String) -> Option<String> {
        if let Some(path) = option.strip_prefix("-I") {
            self.directories.push(path.trim_matches(['"', '\'']).replace("\\ ", " ").into());
            return None;
        }
        if let Some((name, value)) = option.strip_prefix("-D").and_then(|rest| rest.split_once('='))
        {
            // Some compilers take quotes as a shell would, and others as a part of the value.
            let value = value.replace("\\\"", "\"");
            self.definitions.push(format!("{name} {value}"));
            self.definitions.push(format!("{name} {}", value.trim_matches('"')));
        }
        Some(option)
    }
}
