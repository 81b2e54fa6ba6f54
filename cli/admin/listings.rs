//! `remgpu admin audit` and `remgpu admin credentials`: one table for all the nodes of a pool.

use std::io::{self, Write};

use anyhow::Result;
use jiff::Timestamp;
use remgpu_client::proto::{self, v1};
use remgpu_client::{Blocking, Client};

use super::on_each_node;
use crate::{output, usage};

#[derive(clap::Args)]
pub struct AuditArgs {
    /// From this time in UTC, such as 2026-12-01T08:00, or from this long ago, such as 24h or 7d
    #[arg(long, value_name = "TIME", value_parser = usage::time)]
    since: Option<Timestamp>,
    /// Up to this time, which is not included
    #[arg(long, value_name = "TIME", value_parser = usage::time)]
    until: Option<Timestamp>,
    /// Only what this tenant did [default: all that you may see]
    #[arg(long)]
    tenant: Option<String>,
    /// Only what this person did
    #[arg(long)]
    person: Option<String>,
    /// Only actions that start with this, such as job or credential.refuse
    #[arg(long)]
    action: Option<String>,
    /// The newest this many entries
    #[arg(long, value_name = "N", default_value = "100")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    /// Print each AuditEntry as a line of JSON; in a pool, with its `node`
    #[arg(long)]
    json: bool,
}

/// A row, and its node if that is one of a pool.
type OnNode<T> = (Option<String>, T);

pub fn audit(client: &Client, args: AuditArgs) -> Result<()> {
    let stamp = |time: Timestamp| proto::Timestamp { seconds: time.as_second(), nanos: 0 };
    let request = v1::ListAuditEntriesRequest {
        since: args.since.map(stamp),
        until: args.until.map(stamp),
        tenant: args.tenant.unwrap_or_default(),
        person: args.person.unwrap_or_default(),
        action: args.action.unwrap_or_default(),
        page_size: args.limit,
        ..Default::default()
    };
    let mut entries = Vec::<OnNode<v1::AuditEntry>>::new();
    let outcome = on_each_node(client, |node, name| {
        let found = node.audit_log(request.clone().into()).wait()?;
        entries.extend(found.into_iter().rev().map(|entry| (name.map(Into::into), entry)));
        Ok(())
    });
    entries.sort_by_key(|(_, entry)| entry.time.map(|time| (time.seconds, time.nanos)));
    entries.drain(..entries.len().saturating_sub(args.limit as usize));
    if args.json {
        print_as_json(entries)?;
        return outcome;
    }
    let cells = |entry: v1::AuditEntry| {
        let v1::AuditEntry { tenant, person, credential, address, action, target, .. } = entry;
        let mut outcome = if entry.failure.is_empty() { "done".into() } else { entry.failure };
        if entry.count > 1 {
            outcome = format!("{outcome} ({} times)", entry.count);
        }
        let who = if person.is_empty() { credential } else { person };
        [to_the_second(entry.time), tenant, who, address, action, target, outcome]
    };
    let rows = entries.into_iter().map(|(node, entry)| (node, cells(entry))).collect();
    print(["TIME", "TENANT", "WHO", "FROM", "ACTION", "TARGET", "OUTCOME"], rows, outcome)
}

fn print_as_json(entries: Vec<OnNode<v1::AuditEntry>>) -> Result<()> {
    let blank = output::reflect("AuditEntry", &v1::AuditEntry::default())?;
    for (node, entry) in entries {
        let mut message = blank.clone();
        message.transcode_from(&entry)?;
        let mut line = serde_json::to_value(&message)?;
        if let Some(node) = node {
            line["node"] = node.into();
        }
        writeln!(io::stdout(), "{line}")?;
    }
    Ok(())
}

pub fn credentials(client: &Client) -> Result<()> {
    let mut rows = Vec::new();
    let outcome = on_each_node(client, |node, name| {
        for tenant in node.tenants().wait()?.tenants {
            for v1::Credential { person, description, expires, last_used } in tenant.credentials {
                let [expires, last_used] = [expires, last_used].map(to_the_second);
                let cells = [tenant.name.clone(), person, description, expires, last_used];
                rows.push((name.map(Into::into), cells));
            }
        }
        Ok(())
    });
    print(["TENANT", "PERSON", "CREDENTIAL", "EXPIRES", "LAST USED"], rows, outcome)
}

fn to_the_second(time: Option<proto::Timestamp>) -> String {
    time.map(|time| proto::Timestamp { nanos: 0, ..time }.to_string()).unwrap_or_default()
}

/// Prints what the nodes that answered have, and then gives the `outcome` of asking them all.
fn print<const COLUMNS: usize>(
    header: [&str; COLUMNS],
    rows: Vec<OnNode<[String; COLUMNS]>>,
    outcome: Result<()>,
) -> Result<()> {
    if rows.is_empty() && outcome.is_err() {
        return outcome;
    }
    let node = rows.first().and_then(|(node, _)| node.as_ref().map(|_| "NODE".into()));
    let shown = |cell: String| if cell.is_empty() { "-".into() } else { cell };
    let line = |(node, cells): OnNode<[String; COLUMNS]>| {
        node.into_iter().chain(cells.map(shown)).collect()
    };
    let lines = [(node, header.map(String::from))].into_iter().chain(rows).map(line);
    output::columns(lines.collect()).and(outcome)
}
