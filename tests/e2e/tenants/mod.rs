//! Several tenants on one server.

mod identity;
mod quotas;
mod reservations;
mod separation;
mod sharing;
mod transport;
