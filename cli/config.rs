//! `remgpu config` and `remgpu token`: what an operator needs to write a server's file.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use remgpu_server::{Config, hash_token, new_token};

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
    let Some(path) = args.out else {
        eprintln!(
            "Give the token to the team, and add the hash to its `tokens`. The server never stores the token."
        );
        return Ok(writeln!(io::stdout(), "token: {token}\nhash:  {hash}")?);
    };
    let file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path);
    file.and_then(|mut file| writeln!(file, "{token}"))
        .with_context(|| format!("cannot write {}", path.display()))?;
    Ok(writeln!(io::stdout(), "{hash}")?)
}
