//! Build options as users write them: several in one entry, or one with spaces in it.

/// One option, with its value.
#[derive(Debug, PartialEq)]
pub(crate) struct BuildOption(pub String);

impl BuildOption {
    /// What follows `-D`.
    pub fn definition(&self) -> Option<&str> {
        self.0.strip_prefix("-D").or(self.0.strip_prefix("--define-macro=")).map(str::trim_start)
    }

    /// The line of source that does the same, for `-D` and `-U`.
    pub fn as_directive(&self) -> Option<String> {
        if let Some(name) = self.0.strip_prefix("-U") {
            return Some(format!("#undef {name}\n"));
        }
        let definition = self.definition()?;
        let (name, value) = definition.split_once('=').unwrap_or((definition, "1"));
        Some(format!("#define {name} {}\n", value.replace(['\n', '\r'], " ")))
    }
}

/// Cuts entries into options. Within an entry, a new option starts at a word for which
/// `starts_option` holds, unless that is inside quotes or brackets.
pub(crate) fn split(entries: &[String], starts_option: fn(&str) -> bool) -> Vec<BuildOption> {
    let mut options = Vec::new();
    for entry in entries {
        let mut start = 0;
        for gap in gaps(entry) {
            if starts_option(entry[gap..].split_whitespace().next().unwrap_or("")) {
                add(&mut options, &entry[start..gap]);
                start = gap;
            }
        }
        add(&mut options, &entry[start..]);
    }
    options
}

fn add(options: &mut Vec<BuildOption>, text: &str) {
    let text = text.trim();
    match options.last_mut() {
        // The value of the option before, as in ["-D", "N=4"].
        Some(BuildOption(last)) if ["-D", "-U", "-I"].contains(&last.as_str()) => *last += text,
        _ if text.is_empty() => {}
        _ => options.push(BuildOption(text.into())),
    }
}

/// Where each run of white space starts that is outside quotes and brackets.
fn gaps(entry: &str) -> Vec<usize> {
    let mut gaps = Vec::new();
    let mut depth = 0u32;
    let mut is_quoted = false;
    let mut previous = ' ';
    for (index, letter) in entry.char_indices() {
        match letter {
            '"' if previous != '\\' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ if depth == 0 && letter.is_whitespace() && !previous.is_whitespace() => {
                gaps.push(index);
            }
            _ => {}
        }
        previous = letter;
    }
    gaps
}
