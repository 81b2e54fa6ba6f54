//! Signing in with OIDC tokens, from issuers that the tests make up.

use std::fs;
use std::process::Command;
use std::time::{SystemTime, UNIX_EPOCH};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use remgpu_client::proto::wire::PERSON_LABEL;
use remgpu_client::{Blocking, Client, Credentials, Device, ErrorReason};
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING as ES256, EcdsaKeyPair, KeyPair};
use serde_json::{Value, json};

use super::{TWO_TEAMS, checked};
use crate::support::{Server, Teams, eventually, ok, output_of};

const PROVIDER: &str =
    "[oidc.cluster]\nissuer = 'https://issuer.test'\naudience = 'remgpu'\nkeys = 'keys.json'\n";
const RULES: &str = "oidc = [
    { provider = 'cluster', value = 'system:serviceaccount:hog:*' },
    { provider = 'cluster', claim = 'groups', value = 'hogs' },
    { provider = 'cluster', claim = 'email', value = 'hog@example.org' }]
    [tenants.other]\noidc = [
    { provider = 'cluster', value = 'system:serviceaccount:hog:lent' },
    { provider = 'cluster', claim = 'groups', value = 'others' }]\n";
const TRAINER: &str = "system:serviceaccount:hog:trainer";

fn encoded(bytes: impl AsRef<[u8]>) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs()
}

/// A token of a service account, with some claims changed and those that are null left out.
fn token(algorithm: &str, changes: &Value, sign: impl FnOnce(&[u8]) -> Vec<u8>) -> String {
    let usual = json!({"iss": "https://issuer.test", "aud": ["remgpu"], "sub": TRAINER, "exp": now() + 600});
    let mut claims = usual.as_object().unwrap().clone();
    claims.extend(changes.as_object().unwrap().clone());
    claims.retain(|_, value| !value.is_null());
    let header = json!({"alg": algorithm, "kid": "k"}).to_string();
    let message = format!("{}.{}", encoded(header), encoded(Value::from(claims).to_string()));
    format!("{message}.{}", encoded(sign(message.as_bytes())))
}

struct Issuer(EcdsaKeyPair);

impl Issuer {
    fn new() -> Self {
        let secret = EcdsaKeyPair::generate_pkcs8(&ES256, &SystemRandom::new()).unwrap();
        Self(EcdsaKeyPair::from_pkcs8(&ES256, secret.as_ref(), &SystemRandom::new()).unwrap())
    }

    fn keys(&self) -> String {
        let (x, y) = self.0.public_key().as_ref()[1..].split_at(32);
        let own =
            json!({"kty": "EC", "crv": "P-256", "kid": "k", "x": encoded(x), "y": encoded(y)});
        json!({"keys": [{"kty": "of the future"}, own]}).to_string()
    }

    fn token(&self, changes: &Value) -> String {
        let sign =
            |message: &[u8]| self.0.sign(&SystemRandom::new(), message).unwrap().as_ref().into();
        token("ES256", changes, sign)
    }
}

fn serve(keys: &str) -> Teams {
    let home = Server::new_home();
    fs::write(home.path().join("keys.json"), keys).unwrap();
    Teams::start_in(home, &format!("{TWO_TEAMS}{RULES}{PROVIDER}"))
}

/// The tenant that a token acts as, or why it is refused.
fn sign_in(teams: &Teams, token: &str) -> Result<String, String> {
    let client = ok(Client::connect_with(&teams.server.url, &Credentials::default().token(token)));
    client.tenants().wait().map(|listing| listing.caller).map_err(|refusal| {
        assert_eq!(refusal.reason(), Some(ErrorReason::Unauthenticated));
        refusal.to_string()
    })
}

#[test]
fn a_token_acts_as_the_tenant_whose_rule_fits_best_or_is_told_why_not() {
    let issuer = Issuer::new();
    let teams = serve(&format!("\u{feff}{}\r\n", issuer.keys()));
    for (changes, tenant) in [
        (json!({}), "hog"),
        (
            json!({"aud": "remgpu", "sub": "system:serviceaccount:hog:lent", "groups": "hogs"}),
            "other",
        ),
        (json!({"sub": "ada", "groups": ["staff", "hogs"]}), "hog"),
        (json!({"sub": "ada", "email": "hog@example.org", "email_verified": true}), "hog"),
    ] {
        assert_eq!(sign_in(&teams, &issuer.token(&changes)), Ok(tenant.into()));
    }
    for (changes, cause) in [
        (json!({"exp": now() - 100}), "has expired"),
        (json!({"exp": null}), "no exp claim"),
        (json!({"exp": "never"}), "no exp claim"),
        (json!({"nbf": now() + 500}), "not valid yet"),
        (json!({"aud": "another"}), "audience must be remgpu"),
        (json!({"aud": null}), "no aud claim"),
        (json!({"iss": "https://elsewhere.test"}), "issuer is not one"),
        (json!({"sub": "a\nb"}), "no usable sub"),
        (json!({"sub": "system:serviceaccount:hogwash:a"}), "belongs to no tenant"),
        (json!({"sub": "a", "email": "hog@example.org", "email_verified": false}), "no tenant"),
        (json!({"sub": "ada", "groups": ["others", "hogs"]}), "tenants hog and other"),
    ] {
        let refusal = sign_in(&teams, &issuer.token(&changes)).unwrap_err();
        assert!(refusal.contains(cause), "{changes}: {refusal}");
    }
    let with_public_key_as_secret = |message: &[u8]| {
        let key = ring::hmac::Key::new(ring::hmac::HMAC_SHA256, issuer.0.public_key().as_ref());
        ring::hmac::sign(&key, message).as_ref().into()
    };
    for unsigned in [
        Issuer::new().token(&json!({})),
        token("HS256", &json!({}), with_public_key_as_secret),
        token("ES256", &json!({}), |_| Vec::new()),
    ] {
        assert!(sign_in(&teams, &unsigned).unwrap_err().contains("was not signed by a key"));
    }
    assert!(sign_in(&teams, &token("none", &json!({}), |_| Vec::new())).is_err());

    let next = Issuer::new();
    fs::write(teams.server.path("keys.json"), next.keys()).unwrap();
    ok(teams.client("root").reload_config());
    assert!(sign_in(&teams, &issuer.token(&json!({}))).is_err());
    assert!(sign_in(&teams, &next.token(&json!({}))).is_ok());
}

#[test]
fn a_context_outlives_its_token_only_if_the_tokens_file_is_renewed() {
    let issuer = Issuer::new();
    let teams = serve(&issuer.keys());
    // Within the leeway for clocks, which it leaves in a few seconds.
    let brief = issuer.token(&json!({"exp": now() - 22}));
    let file = teams.server.path("token");
    fs::write(&file, &brief).unwrap();
    let credentials =
        [Credentials::default().token_file(&file).unwrap(), Credentials::default().token(brief)];
    let [renewed, fixed] = credentials.map(|credentials| {
        ok(ok(Client::connect_with(&teams.server.url, &credentials)).context(Device::Best))
    });
    let x = ok(renewed.upload(&[3.0f32, 4.0]));
    fs::write(&file, issuer.token(&json!({}))).unwrap();
    eventually("the stream ends with its token", || fixed.synchronize().wait().is_err());
    assert_eq!(ok(renewed.nrm2(&x)), 5.0);
    assert_eq!(ok(renewed.info()).labels[PERSON_LABEL], TRAINER);
}

/// As Kubernetes signs them, by a signer that shares no code with the server's verifier.
#[test]
#[ignore = "needs the openssl command"]
fn a_token_signed_with_rsa_is_accepted() {
    let folder = tempfile::tempdir().unwrap();
    let openssl = |line: &str| {
        output_of(Command::new("openssl").args(line.split(' ')).current_dir(&folder)).unwrap()
    };
    openssl("genrsa -out key 2048");
    let digits = openssl("rsa -in key -noout -modulus").trim().replace("Modulus=", "");
    let byte = |at: usize| u8::from_str_radix(&digits[at..at + 2], 16).unwrap();
    let modulus: Vec<_> = (0..digits.len()).step_by(2).map(byte).collect();
    let key = json!({"use": "sig", "kty": "RSA", "kid": "k", "alg": "RS256", "n": encoded(modulus), "e": "AQAB"});
    let teams = serve(&json!({"keys": [key]}).to_string());
    let signed = token("RS256", &json!({}), |message| {
        fs::write(folder.path().join("message"), message).unwrap();
        openssl("dgst -sha256 -sign key -out signature message");
        fs::read(folder.path().join("signature")).unwrap()
    });
    assert_eq!(sign_in(&teams, &signed), Ok("hog".into()));
    let altered = token("RS256", &json!({"sub": "system:serviceaccount:hog:lent"}), |_| {
        fs::read(folder.path().join("signature")).unwrap()
    });
    assert!(sign_in(&teams, &altered).unwrap_err().contains("was not signed by a key"));
}

#[test]
fn a_mistake_in_a_provider_or_a_rule_is_named() {
    let keys = Issuer::new().keys();
    let secret = r#"{"keys": [{"kty": "oct", "k": "U0VDUkVU"}]}"#;
    for (rule, keys, cause) in [
        ("provider = 'cloud', value = 'a'", &*keys, "tenants.a.oidc: there is no [oidc.cloud]"),
        ("provider = 'cluster', value = '*@example.org'", &keys, "only at the end"),
        ("provider = 'cluster', value = 'a'", secret, "oidc.cluster.keys: keys.json: it holds no"),
        ("provider = 'cluster', value = 'a'", "\"SECRET\"", "must be a key set in JSON"),
    ] {
        let config = format!("tenants.a.oidc = [{{ {rule} }}]\n{PROVIDER}");
        let said = checked(&config, &[("keys.json", keys)]).unwrap_err();
        assert!(said.contains(cause) && !said.contains("SECRET"), "{said}");
    }
    assert!(
        checked(PROVIDER, &[("keys.json", &keys)]).unwrap_err().contains("anyone would be let in")
    );
}
