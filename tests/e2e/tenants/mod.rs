//! Several tenants on one server.

mod crowding;
mod fair_shares;
mod identity;
mod quotas;
mod reservations;
mod separation;
mod sharing;
mod transport;
mod warnings;
