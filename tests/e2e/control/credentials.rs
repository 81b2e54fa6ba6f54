//! Credentials that have names and expire.

use std::time::{Duration, SystemTime};

use remgpu_client::proto::Timestamp;
use remgpu_client::proto::wire::PERSON_LABEL;
use remgpu_client::{
    Blocking, Client, ContextOptions, Credentials, Device, ErrorReason, UsageQuery,
};
use remgpu_server::hash_token;

use super::{TWO_TEAMS, as_root, checked};
use crate::support::{Teams, eventually, ok, output_of, remgpu};
use crate::telemetry::scrape;

/// Its token is the person's name.
fn entry(person: &str, more: &str) -> String {
    let hash = hash_token(person);
    format!("[[tenants.hog.credentials]]\nname = '{person}'\ntoken = '{hash}'\n{more}\n")
}

fn client_with(teams: &Teams, token: &str) -> Client {
    ok(Client::connect_with(&teams.server.url, &Credentials::default().token(token)))
}

#[test]
fn use_is_known_by_person_and_nobody_can_pose_as_another() {
    let teams = Teams::start(&format!("{TWO_TEAMS}{}{}", entry("ada", ""), entry("bo", "")));
    let posing = ContextOptions::new(Device::Best).label(PERSON_LABEL, "bo");
    for (client, len) in [(client_with(&teams, "ada"), 3), (teams.client("hog"), 5)] {
        let gpu = ok(client.context(posing.clone()));
        ok(gpu.upload(&vec![0u8; len]));
        ok(gpu.synchronize());
    }
    let rows = ok(teams.client("root").usage(UsageQuery::default().by_person())).rows;
    let used: Vec<_> = rows
        .iter()
        .map(|row| (row.labels.get(PERSON_LABEL).map(String::as_str), row.uploaded_bytes()))
        .collect();
    assert_eq!(used, [(None, 5), (Some("ada"), 3)]);
    assert!(as_root(&[&teams], "usage --by-person").unwrap().starts_with("TENANT  PERSON"));

    let listed = as_root(&[&teams], "admin credentials").unwrap();
    let was_used =
        |person| listed.lines().find(|line| line.contains(person)).unwrap().ends_with('Z');
    assert!(was_used(" ada ") && !was_used(" bo "), "{listed}");
}

#[test]
fn an_expired_credential_loses_its_streams_and_is_told_why() {
    let expiring = |time: SystemTime| {
        format!("{TWO_TEAMS}{}", entry("a\"da", &format!("expires = {}", Timestamp::from(time))))
    };
    let later = SystemTime::UNIX_EPOCH + Duration::from_secs(4_000_000_000);
    let teams = Teams::start(&expiring(later));
    let series = r"remgpu_expiry_timestamp_seconds{kind=credential,tenant=hog,person=a\da}";
    assert_eq!(scrape(&teams.server)[series], 4e9, "the quote in the name must be escaped");
    let ada = client_with(&teams, "a\"da");
    let gpu = ok(ada.context(ContextOptions::new(Device::Best).lease(Duration::from_secs(3600))));

    teams.rewrite(&expiring(SystemTime::now() + Duration::from_secs(1)));
    ok(teams.client("root").reload_config());
    eventually("its stream is ended", || gpu.synchronize().wait().is_err());
    let refusal = ada.devices().wait().unwrap_err();
    assert_eq!(refusal.reason(), Some(ErrorReason::Unauthenticated));
    assert!(refusal.to_string().contains("of a\"da expired at 20"), "{refusal}");

    teams.rewrite(&expiring(later));
    ok(teams.client("root").reload_config());
    ok(ok(ada.context(Device::Best)).synchronize());
}

#[test]
fn an_expiry_may_be_written_in_any_of_tomls_ways() {
    let forms = ["2097-03-31", "'2097-03-31'", "2097-03-31 00:00:00", "2097-03-31T02:00:00+02:00"];
    let entries = forms.map(|time| entry(&time.replace('\'', "q"), &format!("expires = {time}")));
    let teams = Teams::start(&format!("{TWO_TEAMS}{}", entries.concat()));
    let listed = as_root(&[&teams], "admin credentials").unwrap();
    assert_eq!(listed.matches(" 2097-03-31T00:00:00Z").count(), 4, "{listed}");
}

#[test]
fn a_mistake_in_a_credential_is_named_and_shows_no_secret() {
    let hash = hash_token("a");
    for (text, cause) in [
        ("name = 'ada', token = 'SECRET'".into(), "never the token itself"),
        ("name = 'ada'".into(), "ada needs just one of"),
        (format!("name = 'ada', token = '{hash}', unix_user = 1"), "ada needs just one of"),
        (format!("token = '{hash}'"), "missing field `name`"),
        ("name = '', unix_user = 2".into(), "a name has"),
        ("name = 'ada', unix_user = 1".into(), "unix user 1 is listed twice"),
        ("name = 'ada', certificate = 'ada'".into(), "need tls.client_ca"),
        ("name = 'ada', unix_user = 2, expires = '03/04/2097'".into(), "give a date such as"),
    ] {
        let config = format!("[tenants.a]\nunix_users = [1]\ncredentials = [{{ {text} }}]");
        let said = checked(&config, &[]).unwrap_err();
        assert!(
            said.contains("line 3") && said.contains(cause) && !said.contains("SECRET"),
            "{said}"
        );
    }
    let made = output_of(remgpu().args(["token", "--name", "o'hara \"x\"", "--expires", "90d"]));
    let made = made.unwrap();
    let entry = made.split_once("entry: ").unwrap().1.trim();
    checked(&format!("tenants.a.credentials = [{entry}]"), &[]).unwrap();
}
