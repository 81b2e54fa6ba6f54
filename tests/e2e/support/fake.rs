//! A server inside the test's process, whose one device does what the test's script says.

use std::{fs, thread};

use remgpu_client::{Client, Context, Credentials, Device};
use remgpu_engine::fake::FakeDevice;
use remgpu_server::{Config, Server};
use tempfile::TempDir;

use super::teams::with_tokens;
use super::{eventually, ok, token_of};

pub struct FakeServer {
    /// `None` once it has been stopped.
    server: Option<Server>,
    _home: TempDir,
}

impl FakeServer {
    /// Each tenant's token is `token_of` its name.
    pub fn start(tenants: &str, device: FakeDevice) -> Self {
        let home = tempfile::tempdir().unwrap();
        let file = home.path().join("remgpu.toml");
        let settings = "listen = '127.0.0.1:0'\ndevices = ['cpu']\n";
        fs::write(&file, format!("{settings}{}", with_tokens(tenants))).unwrap();
        let mut config = Config::load(Some(&file)).unwrap();
        config.fake_device = Some(device);
        Self { server: Some(Server::start(config).unwrap()), _home: home }
    }

    pub fn server(&self) -> &Server {
        self.server.as_ref().unwrap()
    }

    pub fn client(&self, tenant: &str) -> Client {
        let url = format!("http://{}", self.server().address());
        ok(Client::connect_with(&url, &Credentials::default().token(token_of(tenant))))
    }

    pub fn context(&self, tenant: &str) -> Context {
        ok(self.client(tenant).context(Device::Best))
    }
}

/// Fails the test, and does not hang it, if the server cannot stop.
impl Drop for FakeServer {
    fn drop(&mut self) {
        let server = self.server.take();
        let stopping = thread::spawn(|| drop(server));
        if !thread::panicking() {
            eventually("the server has stopped", || stopping.is_finished());
            stopping.join().unwrap();
        }
    }
}
