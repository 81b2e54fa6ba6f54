//! The command line, as a user runs it.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use tempfile::TempDir;

/// Runs `remgpu` in an empty directory, against the shared server.
pub struct Shell(TempDir);

impl Shell {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn file(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::write(self.path(name), content).unwrap();
        self
    }

    /// The output's lines, joined by spaces.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        self.ok_with_warnings(line).0
    }

    /// As [`Shell::ok`], and what it wrote to stderr.
    #[track_caller]
    pub fn ok_with_warnings(&self, line: &str) -> (String, String) {
        let output = self.run(line);
        let warnings = String::from_utf8_lossy(&output.stderr).into_owned();
        assert!(output.status.success(), "{line}: {warnings}");
        let printed = String::from_utf8(output.stdout).unwrap();
        (printed.lines().collect::<Vec<_>>().join(" "), warnings)
    }

    #[track_caller]
    pub fn fails(&self, line: &str, cause: &str) {
        let output = self.run(line);
        let (message, printed) =
            (String::from_utf8_lossy(&output.stderr), String::from_utf8_lossy(&output.stdout));
        assert!(
            matches!(output.status.code(), Some(1 | 2)) && printed.is_empty(),
            "{line}: {printed}{message}"
        );
        assert!(message.contains(cause), "{line}: wanted {cause:?} in {message}");
    }

    /// Whether it succeeds when nobody reads what it prints.
    pub fn unread(&self, line: &str) -> bool {
        let (_, closed) = std::io::pipe().unwrap();
        self.command(line).stdout(closed).output().unwrap().status.success()
    }

    fn run(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    fn command(&self, line: &str) -> Command {
        let mut command = super::remgpu();
        command
            .args(line.split(' '))
            .current_dir(&self.0)
            .env("XDG_STATE_HOME", self.0.path())
            .env("REMGPU_SERVER", super::shared_url());
        if line.starts_with("blas") && !line.contains("--device") {
            command.args(["--device", &super::device_name()]);
        }
        command
    }
}
