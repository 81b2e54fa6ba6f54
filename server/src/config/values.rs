//! Values as people write them.

use std::time::{Duration, SystemTime};

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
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

/// TOML's own date or time, or one in quotes. Without an offset it is in UTC.
pub(super) fn time<'de, D: Deserializer<'de>>(from: D) -> Result<Option<SystemTime>, D::Error> {
    let text = match toml::Value::deserialize(from)? {
        toml::Value::Datetime(time) => time.to_string(),
        toml::Value::String(text) => text.trim().into(),
        _ => String::new(),
    };
    let in_utc = |_| Ok(text.parse::<DateTime>()?.to_zoned_datetime(TimeZone::UTC)?.timestamp());
    let time: Result<jiff::Timestamp, jiff::Error> = text.parse().or_else(in_utc);
    let since =
        |time: jiff::Timestamp| Duration::from_secs(time.as_second().try_into().unwrap_or(0));
    time.map(|time| Some(SystemTime::UNIX_EPOCH + since(time))).map_err(|_| {
        D::Error::custom("give a date such as 2027-03-31, or a time such as 2027-03-31T18:00:00Z")
    })
}

pub(super) fn patterns<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<DevicePattern>, D::Error> {
    let names = Vec::<String>::deserialize(from)?;
    // It would mean all of them, which is the opposite of what it seems to say.
    if names.is_empty() {
        return Err(D::Error::custom("name at least one device, or leave the key out for all"));
    }
    names.iter().map(|name| name.parse().map_err(D::Error::custom)).collect()
}
