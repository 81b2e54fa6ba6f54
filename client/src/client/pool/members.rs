//! Which servers a pool has now, and the connections to them.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::atomic::Ordering;

use futures_util::future::{join_all, select_ok};
use parking_lot::Mutex;

use crate::net::address::Address;
use crate::net::link::Link;
use crate::net::threads::{FOR_CALLS, run_on};
use crate::{Client, Credentials, Error, Result};

/// A URL's place in the pool's list and, if it has a name, one of that name's addresses.
pub(super) type Key = (usize, Option<SocketAddr>);

pub(crate) struct Pool {
    listed: Vec<Address>,
    credentials: Credentials,
    /// Kept between calls, for their connections.
    known: Mutex<HashMap<Key, Client>>,
}

impl Pool {
    pub fn new(listed: Vec<Address>, credentials: &Credentials) -> Self {
        Self { listed, credentials: credentials.clone(), known: Mutex::default() }
    }

    pub fn urls(&self) -> String {
        self.listed.iter().map(|address| &*address.url).collect::<Vec<_>>().join(",")
    }

    pub(super) fn has_unresponsive_node(&self) -> bool {
        self.known.lock().values().any(|node| node.is_unresponsive.load(Ordering::Relaxed))
    }

    pub(super) fn url_of(&self, (place, pinned): Key) -> String {
        let listed = &self.listed[place].url;
        let scheme = listed.split(':').next().unwrap_or_default();
        pinned.map_or_else(|| listed.clone(), |address| format!("{scheme}://{address}"))
    }

    /// Names are resolved each time, so that nodes can come and go.
    async fn resolve(&self) -> Result<Vec<(Key, Result<Address>)>> {
        let thread = &FOR_CALLS.any()?;
        let resolve = async |(place, listed): (usize, &Address)| {
            let address =
                |pinned| ((place, pinned), Address::new(&listed.url, pinned, &self.credentials));
            let Some(name) = listed.name() else { return vec![address(None)] };
            let host = name.0.clone();
            let look_up = async move {
                let found = tokio::net::lookup_host(name).await.map(Vec::from_iter);
                found.map_err(|cause| Error::connection(format!("cannot resolve {host}: {cause}")))
            };
            match run_on(Ok(thread), look_up).await {
                Ok(found) => found.into_iter().map(Some).map(address).collect(),
                Err(error) => vec![((place, None), Err(error))],
            }
        };
        Ok(join_all(self.listed.iter().enumerate().map(resolve))
            .await
            .into_iter()
            .flatten()
            .collect())
    }

    /// Whichever node is first to accept a connection.
    pub async fn connect(&self) -> Result<Client> {
        let connect = async |(key, address): (Key, Result<Address>)| {
            let address = address?;
            let node = Client::of(Link::connect(&address).await?, address);
            self.known.lock().insert(key, node.clone());
            Ok(node)
        };
        let attempts: Vec<_> =
            self.resolve().await?.into_iter().map(connect).map(Box::pin).collect();
        if attempts.is_empty() {
            return Err(Error::connection(format!("{} has no addresses", self.urls())));
        }
        select_ok(attempts).await.map(|(node, _)| node)
    }

    pub(super) async fn members(&self) -> Result<Vec<(Key, Result<Client>)>> {
        let found = self.resolve().await?;
        let mut known = self.known.lock();
        known.retain(|key, _| found.iter().any(|(current, _)| current == key));
        let mut member = |key, address: Result<Address>| {
            if let Some(node) = known.get(&key) {
                return Ok(node.clone());
            }
            let address = address?;
            Ok(known
                .entry(key)
                .insert_entry(Client::of(Link::lazy(&address, &FOR_CALLS)?, address))
                .get()
                .clone())
        };
        Ok(found.into_iter().map(|(key, address)| (key, member(key, address))).collect())
    }
}
