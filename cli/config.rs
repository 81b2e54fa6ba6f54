//! `remgpu config` and `remgpu token`: what an operator needs to write a server's file.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use remgpu_server::{Config, hash_token, new_token};

use crate::usage;

#[derive(clap::Subcommand)]
pub enum Action {
    /// Check a file, with the overrides in the environment
    Check { file: PathBuf },
    /// Print a file with a comment on every key
    Example,
}

#[derive(clap::Args)]
pub struct TokenArgs {
    /// Write the token to this new file, and print only its hash
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Whose it is: print an entry for a tenant's `credentials` in place of the hash
    #[arg(long, value_name = "PERSON", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    name: Option<String>,
    /// When that entry expires: a date in UTC such as 2027-03-31, or a time from now such as 90d
    #[arg(long, value_name = "TIME", requires = "name", value_parser = future_time)]
    expires: Option<Timestamp>,
}

fn future_time(text: &str) -> Result<Timestamp, &'static str> {
    let now = Timestamp::now();
    let ahead = |span: Span| now.to_zoned_datetime(TimeZone::UTC).checked_add(span);
    let time = text.parse().and_then(ahead).map(|zoned| zoned.timestamp()).ok();
    let time = time.or_else(|| usage::time(text).ok()).filter(|&time| time > now);
    time.and_then(|time| Timestamp::from_second(time.as_second()).ok())
        .ok_or("give a date that is still to come, such as 2099-03-31, or a time such as 90d")
}

pub fn run(action: Action) -> Result<()> {
    let Action::Check { file } = action else {
        return Ok(write!(io::stdout(), "{}", Config::EXAMPLE)?);
    };
    let config = Config::load(Some(&file))?;
    for warning in config.warnings() {
        eprintln!("warning: {warning}");
    }
    if let Err(refusal) = config.check_listen_address() {
        eprintln!("warning: the server will not start: {refusal}");
    }
    let names: Vec<_> = config.tenants.keys().map(String::as_str).collect();
    let tenants = if names.is_empty() {
        "no tenants".into()
    } else {
        format!("tenants {}", names.join(", "))
    };
    Ok(writeln!(io::stdout(), "{} is valid, with {tenants}", file.display())?)
}

pub fn token(args: TokenArgs) -> Result<()> {
    let token = new_token()?;
    let hash = hash_token(&token);
    let entry = args.name.map(|name| {
        let expires = args.expires.map(|time| format!(", expires = {time}")).unwrap_or_default();
        format!("{{ name = {}, token = \"{hash}\"{expires} }}", toml::Value::from(name))
    });
    let Some(path) = args.out else {
        let (advice, line) = match entry {
            Some(entry) => (
                "its owner, and add the entry to the team's `credentials`",
                format!("entry: {entry}"),
            ),
            None => ("the team, and add the hash to its `tokens`", format!("hash:  {hash}")),
        };
        eprintln!("Give the token to {advice}. The server never stores the token.");
        return Ok(writeln!(io::stdout(), "token: {token}\n{line}")?);
    };
    let file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path);
    file.and_then(|mut file| writeln!(file, "{token}"))
        .with_context(|| format!("cannot write {}", path.display()))?;
    Ok(writeln!(io::stdout(), "{}", entry.unwrap_or(hash))?)
}
