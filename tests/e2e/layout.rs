//! The shape of the source: a crate's modules import one way, and each file says what it is for.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// The crates whose modules form layers.
const LAYERED: [&str; 2] = ["engine", "server"];

/// For each top-level module of a crate, the names that it reaches through `crate::`.
type Imports = BTreeMap<String, BTreeSet<String>>;

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(rust_files(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            files.push(path);
        }
    }
    files
}

fn source_of(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(name).join("src")
}

/// The first name of each path that follows `crate::`, as in `crate::a::b` or `crate::{a, b::c}`.
fn names_used(source: &str) -> BTreeSet<String> {
    let code: String = source.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let first_name = |path: &str| -> String {
        let letters = path.trim_start().chars();
        letters.take_while(|&letter| letter.is_alphanumeric() || letter == '_').collect()
    };
    let mut names = BTreeSet::new();
    for path in code.split("crate::").skip(1) {
        names.insert(first_name(path));
        let mut depth = 0;
        for (at, letter) in path.char_indices() {
            depth += i32::from(letter == '{') - i32::from(letter == '}');
            if depth == 0 {
                break;
            }
            if depth == 1 && matches!(letter, '{' | ',') {
                names.insert(first_name(&path[at + 1..]));
            }
        }
    }
    names.remove("");
    names
}

fn imports_of(name: &str) -> Imports {
    let root = source_of(name);
    let mut imports = Imports::new();
    for file in rust_files(&root) {
        let top = file.strip_prefix(&root).unwrap().iter().next().unwrap();
        let module = top.to_str().unwrap().trim_end_matches(".rs");
        let mut used = names_used(&fs::read_to_string(&file).unwrap());
        used.remove(module);
        imports.entry(module.into()).or_default().extend(used);
    }
    imports.remove("lib");
    imports
}

/// What is left once every module that is on no cycle, and between none, has been taken away.
fn tangled(mut imports: Imports) -> Imports {
    loop {
        let before = imports.clone();
        for used in imports.values_mut() {
            used.retain(|name| before.contains_key(name));
        }
        imports.retain(|module, used| {
            !used.is_empty() && before.values().any(|others| others.contains(module))
        });
        if imports == before {
            return imports;
        }
    }
}

#[test]
fn modules_import_one_way() {
    for name in LAYERED {
        let imports = imports_of(name);
        assert!(imports.len() > 10, "{name} has only {imports:?}");
        // An import of a re-export would hide its module from the search for cycles.
        for (module, used) in &imports {
            let hidden: Vec<_> = used.iter().filter(|used| !imports.contains_key(*used)).collect();
            assert!(hidden.is_empty(), "{name}::{module} takes {hidden:?} from the crate's root");
        }
        assert_eq!(tangled(imports), Imports::new(), "these modules of {name} form a cycle");
    }
}

#[test]
fn a_cycle_is_found() {
    let sources = [
        ("a", "use crate::{b::{X, Y}, leaf};"),
        ("b", "fn f() { crate::a::g() }"),
        ("leaf", "/// See [`crate::a`]."),
        ("top", "use crate::a;"),
    ];
    let imports = sources.map(|(module, source)| (module.into(), names_used(source)));
    assert_eq!(tangled(imports.into()).into_keys().collect::<Vec<_>>(), ["a", "b"]);
}

#[test]
fn every_file_says_what_it_is_for() {
    let mut files: Vec<_> = LAYERED.iter().flat_map(|name| rust_files(&source_of(name))).collect();
    files.retain(|file| !fs::read_to_string(file).unwrap().starts_with("//!"));
    assert!(files.is_empty(), "these have no module comment: {files:?}");
}
