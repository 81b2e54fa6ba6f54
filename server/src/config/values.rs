//! Values as people write them.

use std::time::Duration;

use remgpu_engine::DevicePattern;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::limits::LONGEST_SETTING;

pub(super) fn usual_address() -> String {
    "127.0.0.1:50051".into()
}

pub(super) fn size<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u64>, D::Error> {
    let bytes = match toml::Value::deserialize(from)? {
        toml::Value::Integer(bytes) => bytes.try_into().ok(),
        toml::Value::String(text) => {
            text.trim().parse().ok().map(|size: bytesize::ByteSize| size.0)
        }
        _ => None,
    };
    bytes
        .map(Some)
        .ok_or_else(|| D::Error::custom("give a size such as \"40 GiB\", or a number of bytes"))
}

pub(super) fn seconds<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
    let seconds = f64::deserialize(from)
        .ok()
        .filter(|seconds| (0.001..LONGEST_SETTING.as_secs_f64()).contains(seconds));
    seconds
        .map(Duration::from_secs_f64)
        .ok_or_else(|| D::Error::custom("give a number of seconds, from 0.001 up to ten years"))
}

pub(super) fn some_seconds<'de, D: Deserializer<'de>>(
    from: D,
) -> Result<Option<Duration>, D::Error> {
    seconds(from).map(Some)
}

pub(super) fn patterns<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<DevicePattern>, D::Error> {
    let names = Vec::<String>::deserialize(from)?;
    // It would mean all of them, which is the opposite of what it seems to say.
    if names.is_empty() {
        return Err(D::Error::custom("name at least one device, or leave the key out for all"));
    }
    names.iter().map(|name| name.parse().map_err(D::Error::custom)).collect()
}
