//! Runs docs/operating.md as it stands, but on a port of its own.

use std::env;
use std::process::Command;

use crate::support::built;

#[test]
fn the_operators_day_goes_as_the_page_says() {
    let page = include_str!("../../../docs/operating.md");
    let blocks = page.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let script: String = ["trap 'kill $!' EXIT\n"].into_iter().chain(blocks).collect();
    let home = tempfile::tempdir().unwrap();
    let programs = built("remgpu").with_file_name("");
    let mut shell = Command::new("bash");
    shell.args(["-ec", &script]).current_dir(&home);
    shell.env("PATH", format!("{}:{}", programs.display(), env::var("PATH").unwrap()));
    shell.env("REMGPU__LISTEN", "127.0.0.1:0").env("REMGPU__DEVICES", "['cpu']");
    let output = shell.output().unwrap();
    let [printed, logged] =
        [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
    assert!(output.status.success(), "{printed}{logged}");

    let has_line = |words: &[&str]| {
        let has_all =
            |line: &str| words.iter().all(|word| line.split_whitespace().any(|own| own == *word));
        printed.lines().any(has_all)
    };
    for words in [
        &["vision", "remgpu/person=trainer"][..],
        &["250250"],
        &["500500"],
        &["1001000"],
        &["speech", "analyst", "7"],
        &["ops", "operator", "tenant.suspend", "vision,", "done"],
        &["ops", "operator", "job.cancel", "done"],
        &["ops", "operator", "tenant.resume", "vision", "done"],
        &["speech", "analyst", "job.delete", "done"],
        &["ops", "operator", "config.reload", "done"],
        &["credential.refuse", "UNAUTHENTICATED:"],
    ] {
        assert!(has_line(words), "no line has {words:?} in:\n{printed}");
    }
    let errors: Vec<_> = logged.lines().filter(|line| line.starts_with("error: ")).collect();
    assert_eq!(errors.len(), 2, "{logged}");
    assert!(errors[0].contains("suspended tenant vision: a job is looping"), "{logged}");
    assert!(errors[1].contains("the token is not known"), "{logged}");
}
