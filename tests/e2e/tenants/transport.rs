use std::fs;
use std::path::Path;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use remgpu_client::{Blocking, Client, Credentials, ErrorReason};

use crate::support::{Server, Teams, ok, options, random_bytes, token_of};

struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    fn new(name: &str) -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, name);
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    /// A certificate and its key.
    fn issue(&self, common_name: &str, alternatives: &[&str]) -> [String; 2] {
        let (mut params, key) = (
            CertificateParams::new(
                alternatives.iter().map(|&name| name.into()).collect::<Vec<_>>(),
            )
            .unwrap(),
            KeyPair::generate().unwrap(),
        );
        params.distinguished_name.push(DnType::CommonName, common_name);
        [params.signed_by(&key, &self.0).unwrap().pem(), key.serialize_pem()]
    }

    fn certify_server(&self, home: &Path) {
        let [certificate, key] = self.issue("server", &["127.0.0.1"]);
        fs::write(home.join("server.pem"), certificate)
            .and(fs::write(home.join("server.key"), key))
            .unwrap();
    }

    fn trusted(&self) -> Credentials {
        Credentials::default().authority(self.0.pem())
    }
}

/// The tenant, or the reason for a refusal. `None` is a connection that failed.
fn who(url: &str, credentials: Credentials) -> Result<String, Option<ErrorReason>> {
    let asked =
        Client::connect_with(url, &credentials).wait().and_then(|client| client.tenants().wait());
    asked.map(|answer| answer.caller).map_err(|error| error.reason())
}

#[test]
fn tls_takes_tokens_or_certificates_and_rotates() {
    let (home, [first, second, clients]) =
        (Server::new_home(), ["first", "second", "clients"].map(Authority::new));
    first.certify_server(home.path());
    fs::write(home.path().join("clients.pem"), clients.0.pem()).unwrap();
    let config = |more| {
        format!(
            "[tls]\ncertificate = 'server.pem'\nkey = 'server.key'\nclient_ca = 'clients.pem'\n{more}\n[tenants.ann]\nadmin = true\n[tenants.bob]\ncertificates = ['bob', 'bob.example']"
        )
    };
    let teams = Teams::start_in(home.clone(), &config(""));
    let url = teams.server.url.replace("http", "https");
    let holding = |trusted: &Authority, [certificate, key]: [String; 2]| {
        trusted.trusted().certificate(certificate, key)
    };

    assert_eq!(who(&url, first.trusted().token(token_of("ann"))), Ok("ann".into()));
    assert_eq!(who(&url, holding(&first, clients.issue("bob", &[]))), Ok("bob".into()));
    assert_eq!(who(&url, holding(&first, clients.issue("x", &["bob.example"]))), Ok("bob".into()));
    assert_eq!(
        who(&url, holding(&first, clients.issue("eve", &[]))),
        Err(Some(ErrorReason::Unauthenticated))
    );
    assert_eq!(who(&url, first.trusted()), Err(Some(ErrorReason::Unauthenticated)));
    assert!(who(&url, holding(&first, second.issue("bob", &[]))).is_err());
    assert_eq!(who(&url, second.trusted().token(token_of("ann"))), Err(None));
    assert_eq!(who(&teams.server.url, Credentials::default().token(token_of("ann"))), Err(None));

    let ann = ok(Client::connect_with(&url, &first.trusted().token(token_of("ann"))));
    let (gpu, data) = (ok(ann.context(options())), random_bytes(5 << 20, 1));
    let buffer = ok(gpu.upload(&data));
    fs::write(teams.server.path("server.key"), &second.issue("another", &[])[1]).unwrap();
    assert!(ann.reload_config().wait().unwrap_err().to_string().contains("tls.key"));
    second.certify_server(home.path());
    teams.rewrite(&config("require_client_certificate = true"));
    ok(ann.reload_config());
    assert!(ok(gpu.download(&buffer)) == data);
    assert_eq!(who(&url, holding(&second, clients.issue("bob", &[]))), Ok("bob".into()));
    assert_eq!(who(&url, second.trusted().token(token_of("ann"))), Err(None));
}

#[test]
fn the_unix_socket_knows_its_users_and_outlives_a_crash() {
    let user = rustix::process::getuid().as_raw();
    let mut teams = Teams::start(&format!(
        "unix_socket = 'gpu.sock'\n[tenants.ann]\nunix_users = [{user}]\n[tenants.bob]"
    ))
    .restart();
    let url = format!("unix://{}", teams.server.path("gpu.sock").display());
    assert_eq!(who(&url, Credentials::default()), Ok("ann".into()));
    assert_eq!(who(&url, Credentials::default().token(token_of("bob"))), Ok("bob".into()));
    assert_eq!(
        who(&teams.server.url, Credentials::default()),
        Err(Some(ErrorReason::Unauthenticated))
    );
    let (gpu, data) = (ok(ok(Client::connect(&url)).context(options())), random_bytes(5 << 20, 2));
    assert!(ok(gpu.download(&ok(gpu.upload(&data)))) == data);
    ok(gpu.close());
    teams.server.terminate();
    assert!(teams.server.exit_status().success() && !teams.server.path("gpu.sock").exists());
}
