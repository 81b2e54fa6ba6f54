//! Finds the headers that a program includes on this machine, so that they can be sent with it.
//!
//! Only the server's compiler knows which conditions hold, so every `#include` is followed. One that
//! finds a file is rewritten to name the copy that is sent, which settles absolute paths and `..`
//! too. One that finds none is left for the compiler.

mod directives;
mod macros;
mod options;

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Component, Path, PathBuf};

use remgpu_proto::v1::ProgramHeader;

use directives::{Directive, Include};
use macros::Macros;
use options::Options;

/// No server takes a program with more, or with a larger one.
const MOST_FILES: usize = 1025;
const LARGEST_FILE: u64 = 32 << 20;

/// A program that needs nothing more from this machine's disk.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct GatheredHeaders {
    /// Its `#include` lines name the headers below.
    pub source: String,
    /// Without any `-I`.
    pub options: Vec<String>,
    /// To send with [`program_parts`](super::program_parts).
    pub headers: Vec<ProgramHeader>,
}

/// Reads what `source` includes, as a compiler here would: from `given`, from beside the including
/// file, from the directories of `-I` options, and from the current directory.
pub fn gather_headers(
    source: &str,
    options: &[String],
    given: &[ProgramHeader],
) -> GatheredHeaders {
    let Options { rest, directories, definitions } = Options::read(options);
    let mut search = Search {
        directories,
        given,
        macros: Macros::default(),
        files: Vec::new(),
        numbers: HashMap::new(),
    };
    definitions.iter().for_each(|definition| search.macros.define(definition));
    search.add(PathBuf::new(), source.into());
    // A later file may define the macro that names an earlier one's header.
    let mut known = 0;
    while known < search.files.len() {
        known = search.files.len();
        (0..known).for_each(|file| search.follow(file));
    }
    search.finish(rest)
}

struct File {
    /// As it was found. The source itself has none.
    path: PathBuf,
    text: String,
    includes: Vec<Include>,
    /// For each of those: the files that it may mean, by the names that it would give them.
    found: Vec<BTreeMap<String, usize>>,
}

struct Search<'a> {
    directories: Vec<PathBuf>,
    given: &'a [ProgramHeader],
    macros: Macros,
    /// The source comes first.
    files: Vec<File>,
    /// By a given header's name, or the real path of one on disk.
    numbers: HashMap<PathBuf, usize>,
}

fn read(path: &Path) -> String {
    let bytes = match path.metadata() {
        Ok(found) if found.len() > LARGEST_FILE => Err(std::io::ErrorKind::FileTooLarge.into()),
        _ => fs::read(path),
    };
    match bytes {
        // Comments are often in an older encoding, and compilers do not mind.
        Ok(bytes) => String::from_utf8_lossy(&bytes).replace('\0', " "),
        // It matters only if the compiler comes to it.
        Err(cause) => format!("#error {:?}\n", format!("cannot read {}: {cause}", path.display())),
    }
}

impl Search<'_> {
    fn add(&mut self, path: PathBuf, text: String) -> usize {
        let text = text.strip_prefix('\u{feff}').map(String::from).unwrap_or(text);
        let mut includes = Vec::new();
        for directive in directives::scan(&text) {
            match directive {
                Directive::Define(definition) => self.macros.define(&definition),
                Directive::Include(include) => includes.push(include),
            }
        }
        self.files.push(File { path, text, includes, found: Vec::new() });
        self.files.len() - 1
    }

    fn follow(&mut self, file: usize) {
        let beside = self.files[file].path.parent().map(Path::to_owned).unwrap_or_default();
        let mut found = Vec::new();
        for include in self.files[file].includes.clone() {
            let meanings = self.macros.expansions(&include.operand);
            let files = meanings.iter().filter_map(|meaning| self.find(meaning, &beside));
            found.push(files.collect());
        }
        self.files[file].found = found;
    }

    /// Takes `"name"` or `<name>`. Returns the name, and its file's number.
    fn find(&mut self, operand: &str, beside: &Path) -> Option<(String, usize)> {
        let quoted = operand.strip_prefix('"').and_then(|rest| rest.split_once('"'));
        let (name, _) = quoted.or_else(|| operand.strip_prefix('<')?.split_once('>'))?;
        let nearby = quoted.map(|_| beside.join(name));
        let given = nearby
            .iter()
            .map(PathBuf::as_path)
            .chain([Path::new(name)])
            .find_map(|path| self.given.iter().find(|header| Path::new(&header.name) == path));
        let (key, path) = match given {
            Some(header) => (PathBuf::from(&header.name), PathBuf::from(&header.name)),
            None => {
                let listed = self.directories.iter().map(|directory| directory.join(name));
                let mut places = nearby.into_iter().chain(listed).chain([name.into()]);
                let path = places.find(|path| path.is_file())?;
                (path.canonicalize().ok()?, path)
            }
        };
        if !self.numbers.contains_key(&key) && self.files.len() <= MOST_FILES {
            let text = given.map_or_else(|| read(&path), |header| header.text.clone());
            let number = self.add(path, text);
            self.numbers.insert(key.clone(), number);
        }
        Some((name.into(), *self.numbers.get(&key)?))
    }

    fn finish(self, options: Vec<String>) -> GatheredHeaders {
        let mut headers = BTreeMap::new();
        for (number, file) in self.files.iter().enumerate().skip(1) {
            let path = file.path.display().to_string();
            headers.insert(sent_name(number), format!("#line 1 {path:?}\n{}", file.rewritten()));
        }
        // Where the compiler's conditions choose among files, each must be under the name it chooses.
        let all = self.files.iter().flat_map(|file| &file.found);
        for (name, &number) in all.filter(|found| only_file(found).is_none()).flatten() {
            let parts = Path::new(name).components().filter(|part| *part != Component::CurDir);
            let plain = parts.map(|part| matches!(part, Component::Normal(_)).then_some(part));
            if let Some(path) = plain.collect::<Option<PathBuf>>() {
                let text = format!("#include \"{}\"\n", sent_name(number));
                headers.insert(path.display().to_string(), text);
            }
        }
        let headers =
            headers.into_iter().map(|(name, text)| ProgramHeader { name, text }).collect();
        GatheredHeaders { source: self.files[0].rewritten(), options, headers }
    }
}

fn sent_name(number: usize) -> String {
    format!("remgpu-header-{number}.h")
}

fn only_file(found: &BTreeMap<String, usize>) -> Option<usize> {
    let first = *found.values().next()?;
    found.values().all(|&other| other == first).then_some(first)
}

impl File {
    /// Its lines keep their numbers.
    fn rewritten(&self) -> String {
        let mut text = String::new();
        let mut copied = 0;
        for (Include { place, .. }, found) in self.includes.iter().zip(&self.found) {
            let Some(number) = only_file(found) else { continue };
            text += &self.text[copied..place.start];
            text += &format!("\"{}\"", sent_name(number));
            text.extend(self.text[place.clone()].matches('\n'));
            copied = place.end;
        }
        text + &self.text[copied..]
    }
}

#[cfg(test)]
mod tests;
