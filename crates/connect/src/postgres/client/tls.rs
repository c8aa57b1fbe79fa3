//! What each `sslmode` checks of a server's certificate, as in libpq.

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use ring::digest;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::config::ChannelBinding;
use tricklehouse_types::{Result, SqlError, SqlState};
use x509_cert::Certificate;
use x509_cert::der::Decode;
use x509_cert::der::oid::db::rfc5912 as oids;

use super::address::{Tls, TlsMode, invalid};

impl Tls {
    /// The files are read at each connection, so that renewed ones are picked up.
    pub fn config(&self) -> Result<ClientConfig> {
        let provider = crate::tls_provider();
        let trusted = match self.roots.as_deref().filter(|roots| *roots != "system") {
            Some(file) => Some(certificates(file)?),
            None if self.mode == TlsMode::VerifyFull => Some(rustls_native_certs::load_native_certs().certs),
            // Anyone can have a certificate from one of the system's authorities.
            None if self.mode == TlsMode::VerifyCa => return Err(invalid("sslmode=verify-ca needs sslrootcert")),
            None => None,
        };
        let verifier = Verifier {
            checks_signatures: trusted.is_some() || self.binding == ChannelBinding::Require,
            checks_name: self.mode == TlsMode::VerifyFull,
            trusted,
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let builder = builder.map_err(SqlError::internal)?.dangerous();
        let builder = builder.with_custom_certificate_verifier(Arc::new(verifier));
        match (&self.certificate, &self.key) {
            (None, None) => Ok(builder.with_no_client_auth()),
            (Some(certificate), Some(key)) => {
                let private = PrivateKeyDer::from_pem_file(key).map_err(|error| unreadable(key, error))?;
                builder.with_client_auth_cert(certificates(certificate)?, private).map_err(|it| unreadable(key, it))
            }
            _ => Err(invalid("sslcert and sslkey go together")),
        }
    }
}

/// Ties a SCRAM login to this certificate: its hash, by its signature's algorithm but no weaker than SHA-256.
pub(super) fn binding_hash(certificate: &CertificateDer<'_>) -> Option<Vec<u8>> {
    let algorithm = match Certificate::from_der(certificate).ok()?.signature_algorithm().oid {
        oids::SHA_1_WITH_RSA_ENCRYPTION | oids::SHA_256_WITH_RSA_ENCRYPTION | oids::ECDSA_WITH_SHA_256 => {
            &digest::SHA256
        }
        oids::SHA_384_WITH_RSA_ENCRYPTION | oids::ECDSA_WITH_SHA_384 => &digest::SHA384,
        oids::SHA_512_WITH_RSA_ENCRYPTION | oids::ECDSA_WITH_SHA_512 => &digest::SHA512,
        _ => return None,
    };
    Some(digest::digest(algorithm, certificate).as_ref().to_vec())
}

fn certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let read = CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let read = read.map_err(|error| unreadable(file, error))?;
    if read.is_empty() { Err(unreadable(file, "it holds no PEM certificate")) } else { Ok(read) }
}

fn unreadable(file: &Path, cause: impl Display) -> SqlError {
    SqlState::UNDEFINED_FILE.error(format!("could not use \"{}\" for TLS: {cause}", file.display()))
}

#[derive(Debug)]
struct Verifier {
    /// `None` takes any certificate.
    trusted: Option<Vec<CertificateDer<'static>>>,
    checks_name: bool,
    /// Holding the key of a certificate that anyone could have made proves nothing, and old kinds cannot be parsed.
    checks_signatures: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

type Checked<T> = Result<T, rustls::Error>;

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Checked<ServerCertVerified> {
        if let Some(trusted) = &self.trusted {
            let parsed = ParsedCertificate::try_from(certificate)?;
            // A self-signed certificate is often given as its own root.
            if !trusted.contains(certificate) {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(trusted.iter().cloned());
                verify_server_cert_signed_by_trust_anchor(&parsed, &roots, intermediates, now, self.algorithms.all)?;
            }
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Checked<HandshakeSignatureValid> {
        self.signed(verify_tls12_signature(message, certificate, signature, &self.algorithms))
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Checked<HandshakeSignatureValid> {
        self.signed(verify_tls13_signature(message, certificate, signature, &self.algorithms))
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

impl Verifier {
    fn signed(&self, checked: Checked<HandshakeSignatureValid>) -> Checked<HandshakeSignatureValid> {
        if self.checks_signatures { checked } else { Ok(HandshakeSignatureValid::assertion()) }
    }
}
