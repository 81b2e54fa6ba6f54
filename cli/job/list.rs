//! `remgpu job list`.

use std::cmp::Reverse;

use anyhow::Result;
use remgpu_client::proto::v1;
use remgpu_client::{Blocking, Client, JobFilter};

use super::show;
use crate::output;

pub fn run(client: &Client, selector: v1::JobSelector, limit: usize, json: bool) -> Result<()> {
    let v1::JobSelector { tenant, id, name, labels, states, .. } = &selector;
    // ListJobs is on older servers too.
    let (listed, has_more) =
        if id.is_empty() && name.is_empty() && labels.is_empty() && states.len() < 2 {
            let state = selector.states().next().unwrap_or_default();
            list_all(client, &JobFilter::default().tenant(tenant).state(state), limit)?
        } else {
            let selector = v1::JobSelector { all_tenants: true, ..selector }.into();
            let mut jobs = client.find_jobs(&selector, limit.saturating_add(1)).wait()?;
            let has_more = jobs.len() > limit;
            jobs.truncate(limit);
            (v1::ListJobsResponse { jobs, ..Default::default() }, has_more)
        };
    if json {
        output::message_as_json("ListJobsResponse", &listed)?;
    } else {
        show::list(&listed)?;
    }
    if has_more {
        eprintln!("there are more; --limit shows them");
    }
    Ok(())
}

/// The newest of all nodes' jobs, and whether there are more. A page token is one server's, so a
/// pool's listing has none.
fn list_all(
    client: &Client,
    request: &JobFilter,
    limit: usize,
) -> Result<(v1::ListJobsResponse, bool)> {
    let nodes = client.nodes().wait()?;
    let mut all = v1::ListJobsResponse::default();
    let mut has_more = false;
    for node in &nodes {
        let listed = list(node, request, limit)?;
        has_more |= !listed.next_page_token.is_empty();
        if nodes.len() == 1 {
            return Ok((listed, has_more));
        }
        all.jobs.extend(listed.jobs);
    }
    has_more |= all.jobs.len() > limit;
    all.jobs.sort_by_key(|job| Reverse(job.submitted.map(|time| (time.seconds, time.nanos))));
    all.jobs.truncate(limit);
    Ok((all, has_more))
}

fn list(client: &Client, request: &JobFilter, limit: usize) -> Result<v1::ListJobsResponse> {
    let mut all = v1::ListJobsResponse::default();
    while all.jobs.len() < limit && (all.jobs.is_empty() || !all.next_page_token.is_empty()) {
        let page_size = u32::try_from(limit - all.jobs.len()).unwrap_or(u32::MAX);
        let page =
            client.jobs(request.clone().page_size(page_size).page(all.next_page_token)).wait()?;
        all.next_page_token = page.next_page_token;
        if page.jobs.is_empty() {
            break;
        }
        all.jobs.extend(page.jobs);
    }
    Ok(all)
}
