//! A client's source as an OpenCL driver is given it, and the driver's log in the client's terms.

use std::collections::HashMap;
use std::{fs, io};

use tempfile::TempDir;

use crate::error::{Result, error};
use crate::program::options::{self, BuildOption};
use crate::program::{Header, Source};

/// What NVIDIA's compiler calls any source, whatever `#line` says.
const UNNAMED: &str = "<kernel>";
/// Comes before the places that lead to a header's message.
const INCLUDED_FROM: &str = "In file included from ";

pub(super) struct Prepared {
    pub text: String,
    pub options: String,
    /// By the name that a compiler gives each if it ignores `#line`.
    files: HashMap<String, ClientFile>,
    /// Holds the headers, for as long as the options name it.
    _headers: Option<TempDir>,
}

/// A source or a header, as the client knows it.
struct ClientFile {
    name: String,
    /// How many lines stand before the client's first.
    added_lines: usize,
}

impl ClientFile {
    /// One from the client's disk has its path there in a first line.
    fn of(Header { name, text }: &Header) -> Self {
        let path = text.lines().next().and_then(|line| line.strip_prefix("#line 1 "));
        Self {
            name: path.map_or(&name[..], |quoted| quoted.trim_matches('"')).into(),
            added_lines: path.is_some().into(),
        }
    }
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

impl Prepared {
    /// Drivers take options as one string, and differ on quotes in it. So a definition with a space
    /// in it becomes a line of source, and so does any `-U` after that.
    pub fn new(source: &Source) -> Result<Self> {
        let headers = (!source.headers.is_empty()).then(|| store(&source.headers)).transpose();
        let headers =
            headers.map_err(|cause| error!(InvalidValue, "a header was not stored: {cause}"))?;
        // By its name alone, as the path to it may have spaces.
        let directory = headers.as_ref().and_then(|stored| stored.path().file_name());
        let directory = directory.unwrap_or_default().display().to_string();
        let mut arguments = Vec::from_iter(headers.is_some().then(|| format!("-I{directory}")));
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
        let mut files = HashMap::new();
        let own = ClientFile { name: source.name.clone(), added_lines: prelude.lines().count() };
        files.insert(UNNAMED.into(), own);
        for header in &source.headers {
            files.insert(format!("{directory}/{}", header.name), ClientFile::of(header));
        }
        Ok(Self {
            text: prelude + &source.text,
            options: arguments.join(" "),
            files,
            _headers: headers,
        })
    }

    /// Gives the client's names and line numbers to the messages of a compiler that ignores `#line`.
    pub fn translate(&self, log: &str) -> String {
        let translated = |line: &str| {
            let opening = if line.starts_with(INCLUDED_FROM) { INCLUDED_FROM } else { "" };
            let (file, rest) = line[opening.len()..].split_once(':')?;
            let (number, rest) = rest.split_once(':')?;
            let ClientFile { name, added_lines } = self.files.get(file)?;
            let number = number.parse::<usize>().ok()?.saturating_sub(*added_lines);
            Some(format!("{opening}{name}:{number}:{rest}"))
        };
        log.split_inclusive('\n').map(|line| translated(line).unwrap_or(line.into())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::description::Language;

    fn source(headers: Vec<Header>) -> Source {
        Source {
            language: Language::OpenClC,
            name: "blur.cl".into(),
            text: "first\nsecond".into(),
            options: vec!["-DT=long int -DN=4".into()],
            instantiations: Vec::new(),
            headers,
            goal: Default::default(),
        }
    }

    #[test]
    fn a_log_that_counts_the_added_lines_is_put_right() {
        let prepared = Prepared::new(&source(Vec::new())).unwrap();
        assert_eq!(prepared.text.lines().nth(3), Some("second"));
        assert_eq!(prepared.options, "-DN=4");
        let log = prepared.translate("<kernel>:4:1: error: no\nsecond\n");
        assert_eq!(log, "blur.cl:2:1: error: no\nsecond\n");
    }

    #[test]
    fn a_log_that_names_the_stored_headers_is_put_right() {
        let headers = [("given.h", "#include <sent.h>"), ("sent.h", "#line 1 \"my/own.h\"\n\nno")];
        let headers = headers.map(|(name, text)| Header { name: name.into(), text: text.into() });
        let prepared = Prepared::new(&source(headers.into())).unwrap();
        let stored = &prepared.options.split(' ').next().unwrap()["-I".len()..];
        let log = prepared.translate(&format!(
            "In file included from <kernel>:3:\n\
             In file included from {stored}/given.h:1:\n\
             {stored}/sent.h:3:1: error: no\n"
        ));
        let expected = "In file included from blur.cl:1:\n\
             In file included from given.h:1:\n\
             my/own.h:2:1: error: no\n";
        assert_eq!(log, expected);
    }
}
