//! Loads the server's certificates, and the authorities that it trusts for clients'.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::{RootCertStore, ServerConfig, crypto};
use x509_parser::time::ASN1Time;

use super::{Mistake, TlsConfig};

fn read(key: &str, path: &Path) -> Result<Vec<u8>, Mistake> {
    fs::read(path)
        .map_err(|error| Mistake::new(&["tls", key], format!("{}: {error}", path.display())))
}

fn certificates(key: &str, path: &Path) -> Result<Vec<CertificateDer<'static>>, Mistake> {
    let found = CertificateDer::pem_slice_iter(&read(key, path)?).collect::<Result<Vec<_>, _>>();
    found.ok().filter(|found| !found.is_empty()).ok_or_else(|| {
        Mistake::new(&["tls", key], format!("{} holds no whole certificate in PEM", path.display()))
    })
}

/// A warning for each certificate that has expired or is not valid yet. A client would refuse it.
pub(super) fn invalid_today(tls: &TlsConfig) -> Vec<String> {
    let now = ASN1Time::now();
    let mut warnings = Vec::new();
    let authorities = tls.client_ca.as_ref().map(|path| ("client_ca", path));
    for (key, path) in [("certificate", &tls.certificate)].into_iter().chain(authorities) {
        for certificate in certificates(key, path).unwrap_or_default() {
            let Ok((_, parsed)) = x509_parser::parse_x509_certificate(&certificate) else {
                continue;
            };
            let validity = parsed.validity();
            let problem = if validity.not_after < now {
                format!("expired on {}", validity.not_after)
            } else if validity.not_before > now {
                format!("is not valid until {}", validity.not_before)
            } else {
                continue;
            };
            warnings.push(format!("tls.{key}: the certificate of {} {problem}", parsed.subject()));
        }
    }
    warnings
}

/// For each key that names certificates, the second at which the first of them expires.
pub(crate) fn expiries(tls: &TlsConfig) -> Vec<(&'static str, i64)> {
    let expiry = |certificate: &CertificateDer<'_>| {
        let (_, parsed) = x509_parser::parse_x509_certificate(certificate).ok()?;
        Some(parsed.validity().not_after.timestamp())
    };
    let first = |(key, path): (&'static str, Option<&PathBuf>)| {
        Some((key, certificates(key, path?).ok()?.iter().filter_map(expiry).min()?))
    };
    let files = [("certificate", Some(&tls.certificate)), ("client_ca", tls.client_ca.as_ref())];
    files.into_iter().filter_map(first).collect()
}

pub(crate) fn load(tls: &TlsConfig) -> Result<TlsAcceptor, Mistake> {
    let wrong =
        |key: &'static str| move |error: &dyn std::fmt::Display| Mistake::new(&["tls", key], error);
    let chain = certificates("certificate", &tls.certificate)?;
    let key = PrivateKeyDer::from_pem_slice(&read("key", &tls.key)?).map_err(|_| {
        wrong("key")(&format!("{} holds no unencrypted private key in PEM", tls.key.display()))
    })?;

    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds in seconds")]
    let provider = Arc::new(crypto::ring::default_provider());
    let verifier = match &tls.client_ca {
        None if tls.require_client_certificate => {
            return Err(wrong("require_client_certificate")(&"this needs tls.client_ca"));
        }
        None => WebPkiClientVerifier::no_client_auth(),
        Some(path) => {
            let mut roots = RootCertStore::empty();
            certificates("client_ca", path)?
                .into_iter()
                .try_for_each(|root| roots.add(root))
                .map_err(|error| wrong("client_ca")(&error))?;
            let builder =
                WebPkiClientVerifier::builder_with_provider(Arc::new(roots), provider.clone());
            let builder = if tls.require_client_certificate {
                builder
            } else {
                builder.allow_unauthenticated()
            };
            builder.build().map_err(|error| wrong("client_ca")(&error))?
        }
    };
    let mut config = ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .and_then(|builder| {
            builder.with_client_cert_verifier(verifier).with_single_cert(chain, key)
        })
        .map_err(|error| wrong("key")(&format!("it does not go with tls.certificate: {error}")))?;
    config.alpn_protocols = vec![b"h2".into()];
    Ok(Arc::new(config).into())
}
