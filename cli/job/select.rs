//! Which jobs a command is about: one, a sweep, or those that match a filter.

use anyhow::{Result, ensure};
use remgpu_client::proto::v1::{self, JobState};
use remgpu_client::{Blocking, Client, ErrorReason, JobSelector};

use crate::output;
use crate::target::label;

#[derive(Default, clap::Args)]
pub struct Jobs {
    /// A job, or a sweep
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    id: Option<String>,
    /// Only those with this label; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
    label: Vec<(String, String)>,
    /// Only those with this name
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    name: Option<String>,
    /// Only those that are queued, running, succeeded, failed or cancelled; several with commas
    #[arg(long, value_parser = state, value_delimiter = ',')]
    state: Vec<JobState>,
    /// Only this tenant's [default: your own; for `list`, all that you may see]
    #[arg(long)]
    tenant: Option<String>,
}

pub enum Selected {
    One(Box<v1::Job>),
    Many(JobSelector),
}

fn state(name: &str) -> Result<JobState, &'static str> {
    output::named("JOB_STATE", name, JobState::from_str_name)
        .ok_or("give queued, running, succeeded, failed or cancelled")
}

impl Jobs {
    pub fn named(id: String) -> Self {
        Self { id: Some(id), ..Self::default() }
    }

    pub fn selector(self) -> Result<v1::JobSelector> {
        let mut selector = v1::JobSelector {
            id: self.id.unwrap_or_default(),
            name: self.name.unwrap_or_default(),
            tenant: self.tenant.unwrap_or_default(),
            states: self.state.into_iter().map(Into::into).collect(),
            ..Default::default()
        };
        for (key, value) in self.label {
            let known = selector.labels.entry(key.clone()).or_insert(value.clone());
            ensure!(*known == value, "--label gives {key} two values, and no job has both");
        }
        Ok(selector)
    }

    /// Finds out whether a lone id is a job's or a sweep's.
    pub fn select(self, client: &Client) -> Result<Selected> {
        // An empty variable in a script must not turn one tenant into the caller's own.
        ensure!(self.tenant.as_deref() != Some(""), "--tenant needs a name");
        let selector = self.selector()?;
        let id = selector.id.clone();
        let is_filtered = selector != v1::JobSelector { id: id.clone(), ..Default::default() };
        ensure!(
            is_filtered || !id.is_empty(),
            "give an ID, or --label, --name, --state or --tenant"
        );
        let selector = JobSelector::from(selector);
        let is_sweep = || client.find_jobs(&selector, 1).wait().is_ok_and(|jobs| !jobs.is_empty());
        if is_filtered {
            return Ok(Selected::Many(selector));
        }
        match client.job(&id).wait() {
            Err(error) if error.reason() == Some(ErrorReason::UnknownJob) && is_sweep() => {
                Ok(Selected::Many(selector))
            }
            job => Ok(Selected::One(job?.into())),
        }
    }
}
