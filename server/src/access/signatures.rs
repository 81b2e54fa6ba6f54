//! Has jsonwebtoken verify with ring, which TLS has already, in place of a second cryptography library.

use jsonwebtoken::crypto::{CryptoProvider, JwkUtils, JwtVerifier};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::signature::{self, Verifier};
use jsonwebtoken::{Algorithm, DecodingKey, DecodingKeyKind};
use ring::signature::{self as schemes, RsaPublicKeyComponents, UnparsedPublicKey};

static RING: CryptoProvider = CryptoProvider {
    signer_factory: |_, _| Err(ErrorKind::InvalidAlgorithm.into()),
    verifier_factory: |&algorithm, key| Ok(Box::new(Check { algorithm, key: key.clone() })),
    jwk_utils: JwkUtils::new_unimplemented(),
};

pub(super) fn use_ring() {
    // It fails only if the process has a provider already.
    let _ = RING.install_default();
}

struct Check {
    algorithm: Algorithm,
    key: DecodingKey,
}

impl JwtVerifier for Check {
    fn algorithm(&self) -> Algorithm {
        self.algorithm
    }
}

impl Verifier<Vec<u8>> for Check {
    fn verify(&self, message: &[u8], signed: &Vec<u8>) -> Result<(), signature::Error> {
        let rsa = |scheme| match self.key.kind() {
            DecodingKeyKind::RsaModulusExponent { n, e } => {
                RsaPublicKeyComponents { n, e }.verify(scheme, message, signed).is_ok()
            }
            DecodingKeyKind::SecretOrDer(_) => false,
        };
        let curve = |scheme: &'static dyn schemes::VerificationAlgorithm| match self.key.kind() {
            DecodingKeyKind::SecretOrDer(point) => {
                UnparsedPublicKey::new(scheme, point).verify(message, signed).is_ok()
            }
            DecodingKeyKind::RsaModulusExponent { .. } => false,
        };
        let is_valid = match self.algorithm {
            Algorithm::RS256 => rsa(&schemes::RSA_PKCS1_2048_8192_SHA256),
            Algorithm::RS384 => rsa(&schemes::RSA_PKCS1_2048_8192_SHA384),
            Algorithm::RS512 => rsa(&schemes::RSA_PKCS1_2048_8192_SHA512),
            Algorithm::PS256 => rsa(&schemes::RSA_PSS_2048_8192_SHA256),
            Algorithm::PS384 => rsa(&schemes::RSA_PSS_2048_8192_SHA384),
            Algorithm::PS512 => rsa(&schemes::RSA_PSS_2048_8192_SHA512),
            Algorithm::ES256 => curve(&schemes::ECDSA_P256_SHA256_FIXED),
            Algorithm::ES384 => curve(&schemes::ECDSA_P384_SHA384_FIXED),
            Algorithm::EdDSA => curve(&schemes::ED25519),
            // With a shared secret, whoever knows the public key could sign.
            _ => false,
        };
        if is_valid { Ok(()) } else { Err(signature::Error::new()) }
    }
}
