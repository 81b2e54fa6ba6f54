//! How a client proves who it is, and whom it trusts.

use std::path::{self, Path, PathBuf};
use std::{env, fmt, fs};

use tonic::transport::{Certificate, ClientTlsConfig, Identity};

use super::headers::Headers;
use crate::{Error, ErrorReason, Result};

/// A token and certificates. The default has none, and trusts the system's authorities.
#[derive(Clone, Default)]
#[must_use]
pub struct Credentials {
    token: Option<String>,
    token_file: Option<PathBuf>,
    authority: Option<Certificate>,
    identity: Option<Identity>,
}

fn invalid(message: String) -> Error {
    Error::rejected(ErrorReason::InvalidValue, message)
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|error| invalid(format!("{}: {error}", path.display())))
}

impl Credentials {
    /// From `REMGPU_TOKEN` or `REMGPU_TOKEN_FILE`, `REMGPU_CA_FILE`, and `REMGPU_CERT_FILE` with
    /// `REMGPU_KEY_FILE`. Each is optional.
    pub fn from_env() -> Result<Self> {
        Self::default().or_from_env()
    }

    /// Takes whatever it lacks from the variables of [`Credentials::from_env`].
    pub fn or_from_env(mut self) -> Result<Self> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        self = match (variable("REMGPU_TOKEN"), variable("REMGPU_TOKEN_FILE")) {
            _ if self.token.is_some() => self,
            (Some(token), _) => self.token(token.to_string_lossy()),
            (None, Some(path)) => self.token_file(path)?,
            (None, None) => self,
        };
        if let (None, Some(path)) = (&self.authority, variable("REMGPU_CA_FILE")) {
            self = self.authority(read(path.as_ref())?);
        }
        match (variable("REMGPU_CERT_FILE"), variable("REMGPU_KEY_FILE")) {
            _ if self.identity.is_some() => Ok(self),
            (Some(certificate), Some(key)) => {
                Ok(self.certificate(read(certificate.as_ref())?, read(key.as_ref())?))
            }
            (None, None) => Ok(self),
            _ => Err(invalid("REMGPU_CERT_FILE and REMGPU_KEY_FILE go together".into())),
        }
    }

    /// A bearer token.
    pub fn token(self, token: impl AsRef<str>) -> Self {
        Self { token: Some(token.as_ref().into()), token_file: None, ..self }
    }

    /// A file that holds a bearer token. It is read now, and again whenever a server refuses the
    /// token, so replacing it does not disturb open contexts.
    pub fn token_file(self, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let token = String::from_utf8_lossy(&read(path)?).into_owned();
        // A pipe can be read only once, and the program may change its directory.
        let token_file = path::absolute(path).ok().filter(|path| path.is_file());
        Ok(Self { token: Some(token), token_file, ..self })
    }

    /// The authority, in PEM, that an `https://` server's certificate must come from.
    pub fn authority(self, pem: impl AsRef<[u8]>) -> Self {
        Self { authority: Some(Certificate::from_pem(pem)), ..self }
    }

    /// The client's own certificate and key, in PEM, for mutual TLS.
    pub fn certificate(self, pem: impl AsRef<[u8]>, key: impl AsRef<[u8]>) -> Self {
        Self { identity: Some(Identity::from_pem(pem, key)), ..self }
    }

    pub(crate) fn tls(&self) -> ClientTlsConfig {
        let tls = self.authority.clone().map_or_else(
            || ClientTlsConfig::new().with_native_roots(),
            |only| ClientTlsConfig::new().ca_certificate(only),
        );
        self.identity.iter().cloned().fold(tls, ClientTlsConfig::identity)
    }

    pub(crate) fn headers(&self) -> Result<Headers> {
        match &self.token {
            Some(token) => Headers::with_token(token, self.token_file.clone()),
            None => Ok(Headers::default()),
        }
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credentials").finish_non_exhaustive()
    }
}
