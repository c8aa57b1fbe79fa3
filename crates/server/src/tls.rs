//! The server's side of TLS.

use std::path::Path;
use std::sync::Arc;

use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;
use tricklehouse_types::{Result, SqlError, SqlState};

/// A certificate with its key.
#[derive(Clone)]
pub struct Tls {
    pub(crate) acceptor: TlsAcceptor,
    /// Whether a client may still log in without it. Off at first.
    pub is_optional: bool,
}

impl Tls {
    /// Reads two PEM files. The first has the server's certificate, and then any intermediate ones.
    pub fn from_files(certificate: &Path, key: &Path) -> Result<Self> {
        let unusable = |what: &str, file: &Path, why: &dyn std::error::Error| {
            SqlState::INVALID_PARAMETER_VALUE.error(format!("cannot use the TLS {what} \"{}\": {why}", file.display()))
        };
        let chain = CertificateDer::pem_file_iter(certificate).and_then(Iterator::collect);
        let chain = chain.map_err(|why| unusable("certificate", certificate, &why))?;
        let private = PrivateKeyDer::from_pem_file(key).map_err(|why| unusable("key", key, &why))?;
        let builder = ServerConfig::builder_with_provider(tricklehouse_connect::tls_provider());
        let builder = builder.with_safe_default_protocol_versions().map_err(SqlError::internal)?.with_no_client_auth();
        let config = builder.with_single_cert(chain, private);
        let config = config.map_err(|why| unusable("certificate", certificate, &why))?;
        Ok(Self { acceptor: Arc::new(config).into(), is_optional: false })
    }
}
