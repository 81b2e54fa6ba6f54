//! What an operator can stop, limit and find out.

mod audit;
mod credentials;
mod holds;
mod limits;
mod oidc;
mod walk_through;

use crate::support::{Teams, output_of, remgpu, token_of};

const TWO_TEAMS: &str = "devices = ['cpu']\ntelemetry.metrics_listen = '127.0.0.1:0'
    [tenants.root]\nadmin = true\n[tenants.hog]\n";

/// Runs the command line as the tenant `root`, against one server or several.
fn as_root(nodes: &[&Teams], line: &str) -> Result<String, String> {
    let urls: Vec<_> = nodes.iter().map(|node| &*node.server.url).collect();
    let mut command = remgpu();
    command.env("REMGPU_SERVER", urls.join(",")).env("REMGPU_TOKEN", token_of("root"));
    output_of(command.args(line.split(' ')))
}

/// What `remgpu config check` says of this text, in a folder with these other files.
fn checked(config: &str, files: &[(&str, &str)]) -> Result<String, String> {
    let home = tempfile::tempdir().unwrap();
    for (name, content) in files.iter().chain(&[("r.toml", config)]) {
        std::fs::write(home.path().join(name), content).unwrap();
    }
    output_of(remgpu().args(["config", "check", "r.toml"]).current_dir(&home))
}
