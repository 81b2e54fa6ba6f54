//! What a build makes, and the form in which clients keep that.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::Signature;
use crate::description::Description;
use crate::error::{Result, error};

/// Starts an exported binary. The number changes with the encoding.
const MARK: &[u8] = b"remgpu binary 1\n";

/// What sort of code a binary is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Product {
    Executable,
    Object,
    Library,
}

/// Compiled code, which only a worker ever loads.
#[derive(Clone, Serialize, Deserialize)]
pub struct Binary {
    #[serde(with = "serde_bytes")]
    pub(crate) code: Vec<u8>,
    /// Whether its launches need the driver's output flushed after them.
    pub(crate) may_print: bool,
    /// What sort of code it is. Only an executable has kernels.
    pub product: Product,
    /// Its kernels.
    #[serde(with = "measured")]
    pub kernels: Vec<Signature>,
}

/// Signatures grow fifteenfold as they are decoded, so a worker's are measured first.
mod measured {
    use serde::{Deserializer, Serializer, de, ser};

    use super::Signature;

    const MOST_BYTES: usize = 4 << 20;

    pub fn serialize<S: Serializer>(kernels: &[Signature], to: S) -> Result<S::Ok, S::Error> {
        to.serialize_bytes(&postcard::to_io(kernels, Vec::new()).map_err(ser::Error::custom)?)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Signature>, D::Error> {
        let bytes: &[u8] = serde_bytes::deserialize(from)?;
        if bytes.len() > MOST_BYTES {
            return Err(de::Error::custom("the signatures are too large"));
        }
        postcard::from_bytes(bytes).map_err(de::Error::custom)
    }
}

impl Binary {
    /// About how much memory it takes.
    pub fn size_bytes(&self) -> usize {
        self.code.len() + self.kernels.iter().map(Signature::size_bytes).sum::<usize>()
    }

    /// The form in which a client keeps it. Its digest also covers what it was made for.
    pub fn export(&self, device: &Description) -> Vec<u8> {
        let body = postcard::to_stdvec(self).expect("it was decoded from this encoding");
        [MARK, &digest(device, &body), &body].concat()
    }

    /// Reads what `export` gave. The digest catches accidents, and proves nothing.
    pub fn import(device: &Description, kept: &[u8]) -> Result<Self> {
        let field = "binary";
        let parts = kept.strip_prefix(MARK).and_then(<[u8]>::split_first_chunk);
        let Some((expected, body)) = parts else {
            return Err(error!(InvalidValue, "the {field} is not one that remgpu made", field));
        };
        let found = (*expected == digest(device, body)).then(|| postcard::from_bytes(body).ok());
        found.flatten().ok_or_else(|| {
            error!(
                InvalidValue,
                "the {field} is damaged, or was made for another device, driver or version of remgpu; build from source",
                field
            )
        })
    }
}

fn digest(device: &Description, body: &[u8]) -> [u8; 32] {
    let version = env!("CARGO_PKG_VERSION");
    let target = format!("{:?}", [version, &device.platform.name, &device.name, &device.toolkit]);
    Sha256::new().chain_update(target).chain_update(body).finalize().into()
}
