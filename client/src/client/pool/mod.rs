//! Several servers behind one client. They know nothing of each other: the client asks them all.

mod members;
mod placement;

use std::collections::HashSet;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use remgpu_proto::v1::{
    self, device_service_client::DeviceServiceClient, job_service_client::JobServiceClient,
};

use crate::net::link::{Link, lost, unary};
use crate::{Client, Error, ErrorReason, Result};
use members::Key;
pub(crate) use members::Pool;

/// A node that takes longer to answer a question to all is taken to be down.
const PATIENCE: Duration = Duration::from_secs(2);

/// The nodes that answered, each once, and why any other did not.
pub(crate) struct Survey {
    pub nodes: Vec<(Client, v1::ListDevicesResponse)>,
    pub absence: Option<Error>,
}

/// The first error of a node that is really absent. A name's IPv6 addresses may be no more than
/// other ways to its IPv4 nodes, and the other way round.
fn absence<T>(
    answers: &[(Key, Result<T>)],
    has_answered: impl Fn(&Result<T>) -> bool,
) -> Option<Error> {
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
        .find_map(|(_, answer)| answer.as_ref().err().cloned())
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
            Survey { mut nodes, absence: None } if nodes.len() == 1 => Ok(nodes.remove(0).0),
            Survey { nodes, .. } => {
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
        ask: impl Fn(&Link) -> F,
    ) -> Result<FuturesUnordered<impl Future<Output = (Key, Result<(Self, T)>)>>> {
        let one = |(key, node): (Key, Result<Self>)| {
            let asked = node.map(|node| {
                let question = ask(&node.link);
                (
                    node.link
                        .thread
                        .spawn(async { tokio::time::timeout(PATIENCE, question).await }),
                    node,
                )
            });
            async move {
                let answered = async {
                    let (answer, node) = asked?;
                    match answer.await.map_err(lost)? {
                        Ok(Err(Error::Connection(cause))) => {
                            Err(Error::connection(format!("{}: {cause}", node.url())))
                        }
                        Ok(answer) => Ok((node, answer?)),
                        Err(_) => Err(Error::connection(format!(
                            "{} did not answer within {PATIENCE:?}",
                            node.url()
                        ))),
                    }
                };
                (key, answered.await)
            }
        };
        Ok(self.members().await?.into_iter().map(one).collect())
    }

    /// Fails if no node answers.
    pub(crate) async fn survey(&self, request: v1::ListDevicesRequest) -> Result<Survey> {
        let ask = |link: &Link| unary!(link, DeviceServiceClient::list_devices(request.clone()));
        let mut answers: Vec<_> = self.ask_all(ask).await?.collect().await;
        answers.sort_by_key(|&(key, _)| key);
        let (absence, mut seen) = (absence(&answers, Result::is_ok), HashSet::new());
        let refusal = answers.iter().find_map(|(_, answer)| {
            answer.as_ref().err().filter(|error| error.reason().is_some()).cloned()
        });
        let live = answers.into_iter().filter_map(|(_, answer)| answer.ok());
        let nodes: Vec<_> = live.filter(|(_, listing)| seen.insert(listing.node.clone())).collect();
        match refusal.or(absence.clone()) {
            Some(error) if nodes.is_empty() => Err(error),
            _ => Ok(Survey { nodes, absence }),
        }
    }

    /// The node that has a job.
    pub(crate) async fn node_of_job(&self, id: &str) -> Result<Self> {
        if let Some(node) = self.lone_node().await? {
            return Ok(node);
        }
        let ask = |link: &Link| {
            unary!(link, JobServiceClient::get_job(v1::GetJobRequest { id: id.into() }))
        };
        let (mut pending, mut answers) = (self.ask_all(ask).await?, Vec::new());
        while let Some((key, answer)) = pending.next().await {
            match answer {
                Ok((node, _)) => return Ok(node),
                Err(error) => answers.push((key, Err::<(), _>(error))),
            }
        }
        // A node that is away may have it, so then it is not known to be unknown.
        let lacks_it = |answer: &Result<()>| {
            answer.as_ref().is_err_and(|error| error.reason() == Some(ErrorReason::UnknownJob))
        };
        Err(match absence(&answers, lacks_it) {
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
