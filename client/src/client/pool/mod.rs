//! Several servers behind one client. They know nothing of each other: the client asks them all.

mod absent;
mod members;
mod placement;

use std::collections::HashSet;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use remgpu_proto::v1::{
    self, device_service_client::DeviceServiceClient, job_service_client::JobServiceClient,
};

use crate::net::link::{Link, unary};
use crate::{Client, Error, ErrorReason, Result};
pub(crate) use absent::AbsenceReporter;
pub use absent::AbsentNode;
use members::Key;
pub(crate) use members::Pool;

/// A node that takes longer to answer a question to all is taken to be down.
const PATIENCE: Duration = Duration::from_secs(2);
/// The same for a lone node, which keeps no other's answer waiting.
const PATIENCE_WITH_LONE_NODE: Duration = Duration::from_secs(10);
/// How long placement waits for a node that did not answer the last time.
const PATIENCE_WITH_UNRESPONSIVE: Duration = Duration::from_millis(50);

/// How to treat the nodes that did not answer the last question.
#[derive(Clone, Copy, PartialEq)]
enum Unresponsive {
    WaitFor,
    /// They are still asked, and an answer that comes too late for this question clears their name.
    PassOver,
}

/// The nodes that answered, each once, and why any other did not.
#[derive(Debug)]
#[non_exhaustive]
pub struct PoolSurvey {
    /// Each as a client of its own, with its devices.
    pub nodes: Vec<(Client, v1::ListDevicesResponse)>,
    /// The error of the first node that did not answer.
    pub absence: Option<Error>,
}

/// The nodes that are really absent, with their errors. A name's IPv6 addresses may be no more than
/// other ways to its IPv4 nodes, and the other way round.
fn absences<T>(
    answers: &[(Key, Result<T>)],
    has_answered: impl Fn(&Result<T>) -> bool,
) -> Vec<(Key, Error)> {
    let family = |(place, address): Key| (place, address.map(|address| address.is_ipv4()));
    let live: HashSet<_> = answers
        .iter()
        .filter(|(_, answer)| has_answered(answer))
        .map(|&(key, _)| family(key))
        .collect();
    let is_spare =
        |key: Key| !live.contains(&family(key)) && live.iter().any(|&(place, _)| place == key.0);
    answers
        .iter()
        .filter(|(key, answer)| !has_answered(answer) && !is_spare(*key))
        .filter_map(|(key, answer)| Some((*key, answer.as_ref().err()?.clone())))
        .collect()
}

impl Client {
    /// Each server that answers now, as a client of its own. A client of one server gives itself.
    pub async fn nodes(&self) -> Result<Vec<Self>> {
        match self.lone_node().await? {
            Some(node) => Ok(vec![node]),
            None => Ok(self
                .survey(Default::default())
                .await?
                .nodes
                .into_iter()
                .map(|(node, _)| node)
                .collect()),
        }
    }

    /// The one server that it reaches, as a client of its own. A pool of several refuses.
    pub async fn only_node(&self) -> Result<Self> {
        if let Some(node) = self.lone_node().await? {
            return Ok(node);
        }
        match self.survey(Default::default()).await? {
            PoolSurvey { mut nodes, absence: None } if nodes.len() == 1 => Ok(nodes.remove(0).0),
            PoolSurvey { nodes, .. } => {
                let urls: Vec<_> = nodes.iter().map(|(node, _)| node.url()).collect();
                Err(Error::rejected(
                    ErrorReason::InvalidValue,
                    format!(
                        "this is about one server, and {} is a pool; name one of {}",
                        self.url(),
                        urls.join(", ")
                    ),
                ))
            }
        }
    }

    /// The server, if there is only one address and so nothing to choose.
    pub(crate) async fn lone_node(&self) -> Result<Option<Self>> {
        if self.pool.is_none() {
            return Ok(Some(self.clone()));
        }
        <[_; 1]>::try_from(self.members().await?).ok().map(|[(_, node)]| node).transpose()
    }

    async fn members(&self) -> Result<Vec<(Key, Result<Self>)>> {
        self.link.check_not_inherited()?;
        let Some(pool) = &self.pool else { return Ok(vec![((0, None), Ok(self.clone()))]) };
        let traced = |node: Self| {
            self.link
                .headers
                .traceparent
                .as_deref()
                .map_or(node.clone(), |parent| node.traced(parent))
        };
        Ok(pool.members().await?.into_iter().map(|(key, node)| (key, node.map(traced))).collect())
    }

    /// Answers come as they are ready.
    async fn ask_all<T: Send + 'static, F: Future<Output = Result<T>> + Send + 'static>(
        &self,
        unresponsive: Unresponsive,
        ask: impl Fn(&Link) -> F,
    ) -> Result<FuturesUnordered<impl Future<Output = (Key, Result<(Self, T)>)>>> {
        let members = self.members().await?;
        let patience = if members.len() == 1 { PATIENCE_WITH_LONE_NODE } else { PATIENCE };
        let one = |(key, node): (Key, Result<Self>)| {
            let asked = node
                .map(|node| (node.answer_in_time(ask(&node.link), patience, unresponsive), node));
            async move {
                let answered = async {
                    let (answer, node) = asked?;
                    Ok((node, answer.await?))
                };
                (key, answered.await)
            }
        };
        Ok(members.into_iter().map(one).collect())
    }

    /// Bounds the wait for one node's answer, and notes whether it came.
    fn answer_in_time<T: Send + 'static, F: Future<Output = Result<T>> + Send + 'static>(
        &self,
        question: F,
        patience: Duration,
        unresponsive: Unresponsive,
    ) -> impl Future<Output = Result<T>> + use<T, F> {
        let name = self.name();
        let is_unresponsive = self.is_unresponsive.clone();
        let is_hurried =
            unresponsive == Unresponsive::PassOver && is_unresponsive.load(Ordering::Relaxed);
        let answer = self.link.run(async move {
            let answer = tokio::time::timeout(patience, question).await;
            is_unresponsive.store(answer.is_err(), Ordering::Relaxed);
            answer.ok().transpose()
        });
        self.link.run(async move {
            let answer = match is_hurried {
                true => tokio::time::timeout(PATIENCE_WITH_UNRESPONSIVE, answer).await,
                false => Ok(answer.await),
            };
            match answer.unwrap_or(Ok(None)) {
                Ok(Some(answer)) => Ok(answer),
                Ok(None) => Err(Error::connection(format!(
                    "cannot reach {name}: it did not answer within {patience:?}"
                ))),
                Err(error) => Err(error),
            }
        })
    }

    /// Fails if no node answers.
    pub(crate) async fn survey(&self, request: v1::ListDevicesRequest) -> Result<PoolSurvey> {
        self.survey_with(request, Unresponsive::WaitFor).await
    }

    async fn survey_with(
        &self,
        request: v1::ListDevicesRequest,
        unresponsive: Unresponsive,
    ) -> Result<PoolSurvey> {
        let ask = |link: &Link| unary!(link, DeviceServiceClient::list_devices(request.clone()));
        let mut answers: Vec<_> = self.ask_all(unresponsive, ask).await?.collect().await;
        answers.sort_by_key(|&(key, _)| key);
        let absent = absences(&answers, Result::is_ok);
        let absence = absent.first().map(|(_, error)| error.clone());
        let mut seen = HashSet::new();
        let refusal = answers.iter().find_map(|(_, answer)| {
            answer.as_ref().err().filter(|error| error.reason().is_some()).cloned()
        });
        let live = answers.into_iter().filter_map(|(_, answer)| answer.ok());
        let nodes: Vec<_> = live.filter(|(_, listing)| seen.insert(listing.node.clone())).collect();
        if nodes.is_empty()
            && let Some(error) = refusal.or(absence.clone())
        {
            return Err(error);
        }
        if let (Some(pool), Some(report)) = (&self.pool, &self.report_absence) {
            for (key, error) in absent {
                report(&AbsentNode { url: pool.url_of(key), error });
            }
        }
        Ok(PoolSurvey { nodes, absence })
    }

    /// The node that has a job.
    pub(crate) async fn node_of_job(&self, id: &str) -> Result<Self> {
        if let Some(node) = self.lone_node().await? {
            return Ok(node);
        }
        let ask = |link: &Link| {
            unary!(link, JobServiceClient::get_job(v1::GetJobRequest { id: id.into() }))
        };
        let mut pending = self.ask_all(Unresponsive::WaitFor, ask).await?;
        let mut answers = Vec::new();
        while let Some((key, answer)) = pending.next().await {
            match answer {
                Ok((node, _)) => return Ok(node),
                Err(error) => answers.push((key, Err::<(), _>(error))),
            }
        }
        answers.sort_by_key(|&(key, _)| key);
        // A node that is away may have it, so then it is not known to be unknown.
        let lacks_it = |answer: &Result<()>| {
            answer.as_ref().is_err_and(|error| error.reason() == Some(ErrorReason::UnknownJob))
        };
        Err(match absences(&answers, lacks_it).into_iter().next().map(|(_, error)| error) {
            Some(Error::Connection(cause)) => Error::connection(format!(
                "no node that answers has job {id}, and one does not: {cause}"
            )),
            other => other.unwrap_or_else(|| {
                Error::rejected(
                    ErrorReason::UnknownJob,
                    format!("no node of {} has job {id}", self.url()),
                )
            }),
        })
    }
}
