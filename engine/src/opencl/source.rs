//! A client's source as an OpenCL driver is given it, and the driver's log in the client's terms.

use std::{fs, io};

use tempfile::TempDir;

use crate::error::{Result, error};
use crate::program::options::{self, BuildOption};
use crate::program::{Header, Source};

/// What NVIDIA's compiler calls any source, whatever `#line` says.
const UNNAMED: &str = "<kernel>:";

pub(super) struct Prepared<'a> {
    pub text: String,
    pub options: String,
    name: &'a str,
    /// How many lines stand before the client's first.
    added_lines: usize,
    /// Holds the headers, for as long as the options name it.
    _headers: Option<TempDir>,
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

/// Makes a directory of them in the current one, which is the worker's own.
fn store(headers: &[Header]) -> io::Result<TempDir> {
    let directory = tempfile::Builder::new().prefix("headers-").tempdir_in(".")?;
    for Header { name, text } in headers {
        let path = directory.path().join(name);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(path, text)?;
    }
    Ok(directory)
}

impl<'a> Prepared<'a> {
    /// Drivers take options as one string, and differ on quotes in it. So a definition with a space
    /// in it becomes a line of source, and so does any `-U` after that.
    pub fn new(source: &'a Source) -> Result<Self> {
        let headers = (!source.headers.is_empty()).then(|| store(&source.headers)).transpose();
        let headers =
            headers.map_err(|cause| error!(InvalidValue, "a header was not stored: {cause}"))?;
        // By its name alone, as the path to it may have spaces.
        let directory = headers.as_ref().and_then(|stored| stored.path().file_name());
        let mut arguments = Vec::from_iter(directory.map(|name| format!("-I{}", name.display())));
        let mut prelude = String::new();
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
        Ok(Self {
            added_lines: prelude.lines().count(),
            text: prelude + &source.text,
            options: arguments.join(" "),
            name: &source.name,
            _headers: headers,
        })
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
            headers: Vec::new(),
            goal: Default::default(),
        };
        let prepared = Prepared::new(&source).unwrap();
        assert_eq!(prepared.text.lines().nth(3), Some("second"));
        assert_eq!(prepared.options, "-DN=4");
        let log = prepared.translate("<kernel>:4:1: error: no\nsecond\n");
        assert_eq!(log, "blur.cl:2:1: error: no\nsecond\n");
    }
}
