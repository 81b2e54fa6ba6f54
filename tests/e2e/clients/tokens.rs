//! Replacing a token under clients that are running.

use std::fs;

use remgpu_client::{Blocking, Client, Context, Credentials, ErrorReason};
use remgpu_server::hash_token;

use crate::support::{Server, eventually, ok, options, random_bytes, rejection};

struct Site(Server);

fn config(tokens: &[&str]) -> String {
    let hashes: Vec<_> = tokens.iter().map(|token| hash_token(token)).collect();
    let admin = hash_token("admin");
    format!(
        "[tenants.a]\ntokens = {hashes:?}\n[tenants.root]\nadmin = true\ntokens = ['{admin}']\n"
    )
}

impl Site {
    /// The tenant's token is `old`, and so is the content of its file.
    fn start() -> Self {
        let home = Server::new_home();
        fs::write(home.path().join("remgpu.toml"), config(&["old"])).unwrap();
        let site = Self(Server::start_in(home, &["--config", "remgpu.toml"]));
        site.write_token("old");
        site
    }

    fn write_token(&self, token: &str) {
        fs::write(self.0.path("token"), format!("{token}\r\n")).unwrap();
    }

    fn accept_only(&self, tokens: &[&str]) {
        fs::write(self.0.path("remgpu.toml"), config(tokens)).unwrap();
        let admin = ok(Client::connect_with(&self.0.url, &Credentials::default().token("admin")));
        ok(admin.reload_config());
    }

    fn client(&self) -> Client {
        let credentials = Credentials::default().token_file(self.0.path("token")).unwrap();
        ok(Client::connect_with(&self.0.url, &credentials))
    }

    fn context(&self) -> Context {
        ok(self.client().context(options()))
    }
}

#[test]
fn contexts_and_calls_go_on_with_the_token_that_replaced_a_revoked_one() {
    let site = Site::start();
    let gpu = site.context();
    let [asker, submitter, watcher] = [(); 3].map(|()| site.client());
    let data = random_bytes(3 << 20, 5);
    let x = ok(gpu.upload(&data));

    site.write_token("new");
    ok(asker.devices());
    assert!(ok(gpu.download(&x)) == data, "the server need not know the new token yet");

    site.accept_only(&["new"]);
    assert!(ok(gpu.download(&x)) == data);
    ok(asker.devices());
    let mut job = submitter.new_job(options());
    let mut y = job.input(&[1.0f32]);
    ok(job.steps().scal(2.0, &mut y));
    let id = ok(job.output("y", &y).submit()).id;
    ok(watcher.wait_for_job(&id));
    assert_eq!(ok(watcher.job_output::<f32>(&id, "y")), [2.0]);
}

#[test]
fn a_token_that_is_revoked_first_is_refused_until_its_file_is_replaced() {
    let site = Site::start();
    let gpu = site.context();
    let x = ok(gpu.upload(&[3.0, 4.0]));

    site.accept_only(&["new"]);
    eventually("the stream is refused", || gpu.synchronize().wait().is_err());
    assert_eq!(rejection(gpu.nrm2(&x)), ErrorReason::Unauthenticated);

    site.write_token("new");
    eventually("the client is back", || gpu.raw().is_connected());
    assert_eq!(ok(gpu.nrm2(&x)), 5.0);
}
