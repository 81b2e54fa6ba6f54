//! A client in a process of its own: the same test, run again with an argument.

use std::env;
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

const ARGUMENT: &str = "REMGPU_TEST_PROGRAM_ARGUMENT";
const PAUSED: &str = "the program has paused";

/// The argument, in the process that plays the client.
pub fn argument() -> Option<String> {
    env::var(ARGUMENT).ok()
}

/// Lets [`Program::until_paused`] return, and waits for [`Program::go_on`].
pub fn pause() {
    println!("{PAUSED}");
    assert!(io::stdin().read_line(&mut String::new()).unwrap() > 0, "the test has gone");
}

pub struct Program {
    process: Child,
    output: BufReader<ChildStdout>,
}

impl Program {
    /// `test` is the caller's path within `clients`.
    pub fn start(test: &str, argument: &str, variables: &[(&str, &str)]) -> Self {
        let mut command = Command::new(env::current_exe().unwrap());
        let folder = module_path!().trim_start_matches("e2e::").trim_end_matches("program");
        command.args(["--exact", &format!("{folder}{test}"), "--nocapture"]);
        command.env(ARGUMENT, argument).envs(variables.iter().copied());
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { output: BufReader::new(process.stdout.take().unwrap()), process }
    }

    #[track_caller]
    pub fn until_paused(&mut self) {
        assert!(self.prints(PAUSED), "the program ended early");
    }

    pub fn go_on(&mut self) {
        writeln!(self.process.stdin.as_ref().unwrap()).unwrap();
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    #[track_caller]
    pub fn assert_passes(mut self) {
        assert!(self.prints("1 passed"), "the program failed");
    }

    fn prints(&mut self, text: &str) -> bool {
        (&mut self.output).lines().any(|line| line.unwrap().contains(text))
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
