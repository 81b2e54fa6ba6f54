use std::io::{BufRead, BufReader};
use std::process::{Child, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

/// `remgpu serve` in a process of its own.
pub struct Server {
    pub url: String,
    process: Child,
    logs: Arc<Mutex<Vec<Value>>>,
}

impl Server {
    pub fn start() -> Self {
        Self::start_with(&["--listen", "127.0.0.1:0"])
    }

    pub fn start_with(arguments: &[&str]) -> Self {
        let mut command = super::remgpu();
        command.args(["serve", "--exit-with-parent", "--log-format", "json"]).args(arguments);
        command.arg("--state-dir").arg(super::built("remgpu").with_file_name("test-state"));
        command.stdout(Stdio::piped()).stderr(Stdio::piped());

        // The server dies with the thread that started it, so that is the one that reads its logs.
        let (logs, (started, process)) = (Arc::<Mutex<Vec<Value>>>::default(), mpsc::channel());
        let kept = logs.clone();
        thread::spawn(move || {
            let mut process = command.spawn().unwrap();
            let lines = BufReader::new(process.stderr.take().unwrap()).lines();
            started.send(process).unwrap();
            for line in lines.map_while(Result::ok) {
                kept.lock().unwrap().push(serde_json::from_str(&line).unwrap_or(line.into()));
            }
        });
        let (mut process, mut line) = (process.recv().unwrap(), String::new());
        BufReader::new(process.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let address = line
            .trim()
            .strip_prefix("listening on ")
            .unwrap_or_else(|| panic!("no server: {logs:?}"));
        Self { url: format!("http://{address}"), process, logs }
    }

    pub fn address(&self) -> &str {
        self.url.trim_start_matches("http://")
    }

    pub fn logs(&self) -> Vec<Value> {
        self.logs.lock().unwrap().clone()
    }

    pub fn terminate(&self) {
        kill_process(Pid::from_child(&self.process), Signal::TERM).unwrap();
    }

    pub fn exit_status(&mut self) -> ExitStatus {
        super::eventually("the server exits", || self.process.try_wait().unwrap().is_some());
        self.process.wait().unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
        if thread::panicking() {
            self.logs().iter().for_each(|line| eprintln!("server: {line}"));
        }
    }
}
