//! Enough of C's macros to tell which file an `#include NAME` may mean.

use std::collections::{BTreeSet, HashMap};

use super::directives::literal_length;

/// Bound the work on a name whose macros grow without end.
const MOST_STEPS: usize = 256;
const LONGEST_TEXT: usize = 16 << 10;
const MOST_DEFINITIONS: usize = 16;

#[derive(PartialEq)]
struct Definition {
    parameters: Option<Vec<String>>,
    body: String,
}

/// Every definition of each name, as conditions are not known.
#[derive(Default)]
pub(super) struct Macros(HashMap<String, Vec<Definition>>);

fn is_in_name(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

/// Names, strings and single other characters, which make up the whole text.
fn tokens(mut text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let length = match first {
            '"' => literal_length(text),
            '#' if text.starts_with("##") => 2,
            _ if is_in_name(first) => text.find(|next| !is_in_name(next)).unwrap_or(text.len()),
            _ => first.len_utf8(),
        };
        tokens.push(&text[..length]);
        text = &text[length..];
    }
    tokens
}

/// The arguments of the call that starts the tokens, and how many tokens it takes.
fn arguments(tokens: &[&str]) -> Option<(Vec<String>, usize)> {
    let open = tokens.iter().position(|token| !token.trim().is_empty());
    let open = open.filter(|&index| tokens[index] == "(")?;
    let mut arguments = vec![String::new()];
    let mut depth = 0;
    for (index, &token) in tokens.iter().enumerate().skip(open + 1) {
        match (token, depth) {
            (")", 0) => return Some((arguments, index + 1)),
            (",", 0) => arguments.push(String::new()),
            _ => {
                depth += i32::from(token == "(") - i32::from(token == ")");
                *arguments.last_mut()? += token;
            }
        }
    }
    None
}

impl Macros {
    /// Takes what follows `#define`.
    pub fn define(&mut self, line: &str) {
        let (name, rest) = line.split_at(line.find(|next| !is_in_name(next)).unwrap_or(line.len()));
        let (parameters, body) = match rest.strip_prefix('(').and_then(|rest| rest.split_once(')'))
        {
            Some((list, body)) => {
                (Some(list.split(',').map(|name| name.trim().into()).collect()), body)
            }
            None => (None, rest),
        };
        let definition = Definition { parameters, body: body.trim().into() };
        let known = self.0.entry(name.into()).or_default();
        if known.len() < MOST_DEFINITIONS && !known.contains(&definition) {
            known.push(definition);
        }
    }

    /// What it becomes with each macro's first definition, with each one's second, and so on.
    pub fn expansions(&self, operand: &str) -> BTreeSet<String> {
        if operand.starts_with(['"', '<']) {
            return [operand.into()].into();
        }
        let expand = |choice| {
            Expansion { macros: self, choice, active: Vec::new(), steps: 0 }
                .of(operand)
                .trim()
                .into()
        };
        (0..MOST_DEFINITIONS).map(expand).collect()
    }
}

struct Expansion<'a> {
    macros: &'a Macros,
    /// Which definition of each macro to take, if it has that many.
    choice: usize,
    /// Those that are being expanded, and so stand for themselves.
    active: Vec<&'a str>,
    steps: usize,
}

impl Expansion<'_> {
    fn of(&mut self, text: &str) -> String {
        let tokens = tokens(text);
        let mut expanded = String::new();
        let mut rest = &tokens[..];
        while let [token, after @ ..] = rest {
            let (replacement, taken) = self.call(token, after).unwrap_or(((*token).into(), 0));
            expanded += &replacement;
            rest = &after[taken..];
        }
        expanded
    }

    /// What a macro stands for here, and how many of the tokens after it were its arguments.
    fn call(&mut self, name: &str, after: &[&str]) -> Option<(String, usize)> {
        let (name, definitions) = self.macros.0.get_key_value(name)?;
        if self.active.contains(&name.as_str()) || self.steps >= MOST_STEPS {
            return None;
        }
        self.steps += 1;
        let Definition { parameters, body } = definitions.get(self.choice).or(definitions.last())?;
        let (given, taken) = if parameters.is_some() { arguments(after)? } else { (Vec::new(), 0) };
        let body = self.substitute(body, parameters.as_deref().unwrap_or_default(), &given)?;
        self.active.push(name);
        let expanded = self.of(&body);
        self.active.pop();
        Some((expanded, taken))
    }

    fn substitute(
        &mut self,
        body: &str,
        parameters: &[String],
        given: &[String],
    ) -> Option<String> {
        let tokens = tokens(body);
        let is_solid = |token: &&str| !token.trim().is_empty();
        let mut text = String::new();
        for (index, &token) in tokens.iter().enumerate() {
            let before = tokens[..index].iter().copied().rfind(is_solid);
            let after = tokens[index + 1..].iter().copied().find(is_solid);
            let is_pasted = before == Some("##") || after == Some("##");
            let place = parameters.iter().position(|name| name == token);
            match place.and_then(|place| given.get(place)).map(|argument| argument.trim()) {
                Some(argument) if before == Some("#") => text += &format!("\"{argument}\""),
                Some(argument) if is_pasted => text += argument,
                Some(argument) => text += &self.of(argument),
                None if token.starts_with('#') || is_pasted && !is_solid(&token) => {}
                None => text += token,
            }
            if text.len() > LONGEST_TEXT {
                return None;
            }
        }
        Some(text)
    }
}
