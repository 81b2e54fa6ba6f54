//! Servers that have tenants.

use std::fs;
use std::sync::Arc;

use remgpu_client::{Client, Context, Credentials};
use remgpu_server::hash_token;
use tempfile::TempDir;

use super::{Server, ok, options};

/// A server with tenants. Each one's token is `token_of` its name.
pub struct Teams {
    pub server: Server,
    home: Arc<TempDir>,
}

pub fn token_of(tenant: &str) -> String {
    format!("secret-of-{tenant}")
}

/// Gives a token to each `[tenants.NAME]` in the text.
pub(super) fn with_tokens(text: &str) -> String {
    let line = |line: &str| match line
        .trim()
        .strip_prefix("[tenants.")
        .and_then(|rest| rest.strip_suffix(']'))
    {
        Some(name) if !name.contains('.') => {
            format!("{line}\ntokens = ['{}']\n", hash_token(&token_of(name)))
        }
        _ => format!("{line}\n"),
    };
    text.lines().map(line).collect()
}

impl Teams {
    pub fn start(config: &str) -> Self {
        Self::start_in(Server::new_home(), config)
    }

    pub fn start_in(home: Arc<TempDir>, config: &str) -> Self {
        fs::write(home.path().join("remgpu.toml"), with_tokens(config)).unwrap();
        Self { server: Server::start_in(home.clone(), &["--config", "remgpu.toml"]), home }
    }

    /// Kills the server, unless it has exited, and starts another on its files and port.
    pub fn restart(self) -> Self {
        let Self { server, home } = self;
        let address = server.address().to_owned();
        drop(server);
        Self {
            server: Server::start_in(
                home.clone(),
                &["--config", "remgpu.toml", "--listen", &address],
            ),
            home,
        }
    }

    pub fn rewrite(&self, config: &str) {
        fs::write(self.server.path("remgpu.toml"), with_tokens(config)).unwrap();
    }

    pub fn client(&self, tenant: &str) -> Client {
        ok(Client::connect_with(&self.server.url, &Credentials::default().token(token_of(tenant))))
    }

    pub fn context(&self, tenant: &str) -> Context {
        ok(self.client(tenant).context(options()))
    }

    /// How much of a quota the tenant uses.
    pub fn used(&self, tenant: &str, quota: &str) -> u64 {
        let own = ok(self.client(tenant).tenants())
            .tenants
            .into_iter()
            .find(|found| found.name == tenant)
            .unwrap();
        own.quotas.into_iter().find(|found| found.name == quota).unwrap().used
    }
}
