//! The names by which a client's certificate identifies it.

use tokio_rustls::rustls::pki_types::CertificateDer;
use x509_parser::extensions::GeneralName;

/// Its alternative names, and then its common names.
pub fn names(certificate: &CertificateDer<'_>) -> Vec<String> {
    let Ok((_, parsed)) = x509_parser::parse_x509_certificate(certificate) else {
        return Vec::new();
    };
    let alternatives = parsed
        .subject_alternative_name()
        .ok()
        .flatten()
        .into_iter()
        .flat_map(|found| &found.value.general_names);
    let text = |name: &GeneralName<'_>| match *name {
        GeneralName::DNSName(text) | GeneralName::URI(text) | GeneralName::RFC822Name(text) => {
            Some(text.to_owned())
        }
        _ => None,
    };
    let common =
        parsed.subject().iter_common_name().filter_map(|name| Some(name.as_str().ok()?.to_owned()));
    alternatives.filter_map(text).chain(common).collect()
}
