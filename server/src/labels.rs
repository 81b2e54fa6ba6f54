//! The labels that a client puts on a context or a job, by which its use is reported.

use std::collections::BTreeMap;

use remgpu_proto::wire::PERSON_LABEL;

use crate::fault::{Result, invalid};
use crate::limits;

pub type Labels = BTreeMap<String, String>;

pub fn check_labels(labels: &Labels) -> Result<()> {
    let own = labels.keys().filter(|key| *key != PERSON_LABEL).count();
    limits::check("labels", own, limits::LABELS)?;
    let is_key = |key: &str| {
        (1..64).contains(&key.len())
            && key.bytes().all(|letter| letter.is_ascii_alphanumeric() || b"-_./".contains(&letter))
    };
    match labels.iter().all(|(key, value)| is_key(key) && limits::is_name(value)) {
        true => Ok(()),
        false => Err(invalid(
            "labels",
            "have keys of 1 to 63 letters, digits, '-', '_', '.' or '/', and values of up to 256 bytes with no control characters",
        )),
    }
}
