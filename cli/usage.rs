use std::io;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use remgpu_client::proto::v1;
use remgpu_client::proto::wire::PERSON_LABEL;
use remgpu_client::{Blocking, UsageQuery};

use crate::output;
use crate::target::Target;

const GIB_HOUR: f64 = (1u64 << 30) as f64 * 3600.0;

#[derive(clap::Args)]
pub struct Args {
    /// From this time in UTC, such as 2026-12 or 2026-12-01T08:00, or from this long ago, such as 24h or 7d
    #[arg(long, value_name = "TIME", value_parser = time)]
    since: Option<Timestamp>,
    /// Up to this time, which is not included
    #[arg(long, value_name = "TIME", value_parser = time)]
    until: Option<Timestamp>,
    /// Only this tenant [default: all that you may see]
    #[arg(long)]
    tenant: Option<String>,
    /// Split each tenant's use by this label; may be repeated
    #[arg(long, value_name = "LABEL", value_delimiter = ',')]
    by: Vec<String>,
    /// A row for each person who has a named credential or an OIDC token
    #[arg(long)]
    by_person: bool,
    /// A row for each hour
    #[arg(long)]
    by_hour: bool,
    /// A row for each device
    #[arg(long)]
    by_device: bool,
    /// Print GetUsageResponse as JSON
    #[arg(long, conflicts_with = "csv")]
    json: bool,
    /// Print CSV that is safe to open in a spreadsheet
    #[arg(long)]
    csv: bool,
    /// Add the bytes uploaded and downloaded to the CSV
    #[arg(long, requires = "csv")]
    transfers: bool,
}

pub fn time(text: &str) -> Result<Timestamp, &'static str> {
    let civil = text
        .parse::<DateTime>()
        .or_else(|_| format!("{text}-01").parse::<Date>().map(DateTime::from));
    let ago = |span: Span| Timestamp::now().to_zoned_datetime(TimeZone::UTC).checked_sub(span);
    let zoned = civil
        .and_then(|civil| civil.to_zoned_datetime(TimeZone::UTC))
        .or_else(|_| text.parse().and_then(ago));
    text.parse().or(zoned.map(|zoned| zoned.timestamp())).map_err(
        |_| "give a date such as 2026-12-01, a time such as 2026-12-01T08:00, or an age such as 7d",
    )
}

pub fn run(server: &Target, mut args: Args) -> Result<()> {
    if args.by_person {
        args.by.insert(0, PERSON_LABEL.into());
    }
    anyhow::ensure!(
        args.since.zip(args.until).is_none_or(|(since, until)| since < until),
        "--since must be before --until"
    );
    let system = |time: Timestamp| {
        UNIX_EPOCH + Duration::from_secs(time.as_second().try_into().unwrap_or(0))
    };
    let mut request = args.by.iter().fold(UsageQuery::default(), UsageQuery::by_label);
    request = args.since.into_iter().map(system).fold(request, UsageQuery::since);
    request = args.until.into_iter().map(system).fold(request, UsageQuery::until);
    request = args.tenant.iter().fold(request, UsageQuery::tenant);
    request = if args.by_hour { request.by_hour() } else { request };
    request = if args.by_device { request.by_device() } else { request };
    let report = server.connect()?.usage(request).wait()?;
    if args.json {
        return output::message_as_json("GetUsageResponse", &report);
    }
    let keys = |row: &v1::Usage| -> Vec<String> {
        let labels = args.by.iter().map(|label| row.labels.get(label).cloned().unwrap_or_default());
        (row.hour.map(|hour| hour.to_string()).into_iter())
            .chain([row.tenant.clone()])
            .chain(row.device.map(|device| device.to_string()))
            .chain(labels)
            .collect()
    };
    let names = (args.by_hour.then_some("hour").into_iter())
        .chain(["tenant"])
        .chain(args.by_device.then_some("device"))
        .chain(args.by.iter().map(|label| if label == PERSON_LABEL { "person" } else { label }));
    if !args.csv {
        let header = names
            .map(str::to_uppercase)
            .chain(["DEVICE SECONDS", "GiB HOURS", "UPLOADED", "DOWNLOADED"].map(String::from))
            .collect();
        let row = |row: &v1::Usage| {
            [
                keys(row),
                vec![
                    format!("{:.3}", row.device_seconds()),
                    format!("{:.3}", row.memory_byte_seconds() / GIB_HOUR),
                    output::size(row.uploaded_bytes),
                    output::size(row.downloaded_bytes),
                ],
            ]
            .concat()
        };
        return output::columns([header].into_iter().chain(report.rows.iter().map(row)).collect());
    }
    let mut csv = csv::WriterBuilder::new()
        .quote_style(csv::QuoteStyle::NonNumeric)
        .from_writer(io::stdout());
    let columns = if args.transfers { 4 } else { 2 };
    let amounts = ["device_seconds", "memory_byte_seconds", "uploaded_bytes", "downloaded_bytes"];
    csv.write_record(names.chain(amounts.into_iter().take(columns)).map(inert))?;
    for row in &report.rows {
        let amounts = [
            format!("{:.6}", row.device_seconds()),
            format!("{:.0}", row.memory_byte_seconds()),
            row.uploaded_bytes().to_string(),
            row.downloaded_bytes().to_string(),
        ];
        let amounts = amounts.into_iter().take(columns);
        csv.write_record(keys(row).iter().map(|key| inert(key)).chain(amounts))?;
    }
    Ok(csv.flush()?)
}

/// Labels are tenants' own text, and a spreadsheet runs a cell that starts like a formula. In some
/// countries it starts a new cell at each semicolon, too.
fn inert(cell: &str) -> String {
    let starts_formula = |part: &str| {
        part.trim_start_matches([' ', '"'])
            .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
    };
    cell.split(';')
        .map(|part| if starts_formula(part) { format!("'{part}") } else { part.into() })
        .collect::<Vec<_>>()
        .join(";")
}
