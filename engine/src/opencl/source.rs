//! A client's source as an OpenCL driver is given it, and the driver's log in the client's terms.

use crate::program::Source;
use crate::program::options::{self, BuildOption};

/// What NVIDIA's compiler calls any source, whatever `#line` says.
const UNNAMED: &str = "<kernel>:";

pub(super) struct Prepared<'a> {
    pub text: String,
    pub options: String,
    name: &'a str,
    /// How many lines stand before the client's first.
    added_lines: usize,
}

fn starts_option(word: &str) -> bool {
    let name = word.strip_prefix('-').unwrap_or("").trim_start_matches('-');
    name.starts_with(char::is_alphabetic)
}

fn has_unquoted_space(definition: &str) -> bool {
    let Some((_, value)) = definition.split_once('=') else { return false };
    let is_quoted = value.starts_with('"') && value.ends_with('"');
    !is_quoted && definition.contains(char::is_whitespace)
}

impl<'a> Prepared<'a> {
    /// Drivers take options as one string, and differ on quotes in it. So a definition with a space
    /// in it becomes a line of source, and so does any `-U` after that.
    pub fn new(source: &'a Source) -> Self {
        let mut prelude = String::new();
        let mut arguments = Vec::new();
        for option in options::split(&source.options, starts_option) {
            let is_line = option.definition().is_some_and(has_unquoted_space)
                || !prelude.is_empty() && option.0.starts_with("-U");
            match (option.as_directive(), option) {
                (Some(directive), _) if is_line => prelude += &directive,
                (_, BuildOption(argument)) => arguments.push(argument),
            }
        }
        // Without this, messages name the driver's temporary file.
        let quoted = source.name.replace('\\', "\\\\").replace('"', "\\\"");
        prelude += &format!("#line 1 \"{quoted}\"\n");
        Self {
            added_lines: prelude.lines().count(),
            text: prelude + &source.text,
            options: arguments.join(" "),
            name: &source.name,
        }
    }

    /// Gives the client's name and line numbers to the messages of a compiler that ignores `#line`.
    pub fn translate(&self, log: &str) -> String {
        let translated = |line: &str| {
            let (number, rest) = line.strip_prefix(UNNAMED)?.split_once(':')?;
            let number = number.parse::<usize>().ok()?.saturating_sub(self.added_lines);
            Some(format!("{}:{number}:{rest}", self.name))
        };
        log.split_inclusive('\n').map(|line| translated(line).unwrap_or(line.into())).collect()
    }

    pub fn may_print(&self) -> bool {
        let has = |word: &&str| self.text.contains(word) || self.options.contains(word);
        ["printf", "include"].iter().any(has)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::description::Language;

    #[test]
    fn a_log_that_counts_the_added_lines_is_put_right() {
        let source = Source {
            language: Language::OpenClC,
            name: "blur.cl".into(),
            text: "first\nsecond".into(),
            options: vec!["-DT=long int -DN=4".into()],
            instantiations: Vec::new(),
        };
        let prepared = Prepared::new(&source);
        assert_eq!(prepared.text.lines().nth(3), Some("second"));
        assert_eq!(prepared.options, "-DN=4");
        let log = prepared.translate("<kernel>:4:1: error: no\nsecond\n");
        assert_eq!(log, "blur.cl:2:1: error: no\nsecond\n");
    }
}
