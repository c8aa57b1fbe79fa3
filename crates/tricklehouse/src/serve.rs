//! `tricklehouse serve`.
//!
//! - The lines with the addresses are printed only once clients can log in.
//! - A generated password is on disk before its verifier is committed, so no crash locks the owner out.

use std::env::{self, VarError};
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};
use tricklehouse_server::{ADMIN, DATABASE, Limits, Server, Tls, generate_password, set_password};
use tricklehouse_warehouse::Warehouse;

use crate::arguments::Serve;
use crate::folder::{self, Announcement};
use crate::signals::StopSignals;

pub const PASSWORD_VARIABLE: &str = "TRICKLEHOUSE_PASSWORD";

pub async fn run(arguments: Serve) -> Result<()> {
    let tls = tls(&arguments)?;
    let stop = StopSignals::catch()?;
    let allocator = crate::allocator::keep_within(arguments.tuning.options().memory_bytes);
    let warehouse = Warehouse::open(&arguments.data, arguments.tuning.options())?;
    for runtime in [tokio::runtime::Handle::current(), warehouse.query_threads()] {
        // Nobody listens where the process's size cannot be read.
        let _ = allocator.send(runtime);
    }
    let mut limits = Limits::default();
    limits.connections = arguments.max_connections.map_or(limits.connections, usize::from);
    let server = Server::new(warehouse.clone(), limits);

    let served = serve(&arguments, &warehouse, &server, tls, stop).await;
    let closed = server.shut_down().await;
    served?;
    closed?;
    tracing::info!("stopped");
    Ok(())
}

fn tls(Serve { tls_cert, tls_key, sql_addr, http_addr, allow_unencrypted, .. }: &Serve) -> Result<Option<Tls>> {
    if let (Some(certificate), Some(key)) = (tls_cert, tls_key) {
        let mut tls = Tls::from_files(certificate, key)?;
        tls.is_optional = *allow_unencrypted;
        return Ok(Some(tls));
    }
    let exposed = [sql_addr, http_addr].into_iter().find(|address| !address.ip().to_canonical().is_loopback());
    if let Some(address) = exposed.filter(|_| !allow_unencrypted) {
        bail!(
            "{address} is not a loopback address; pass --tls-cert and --tls-key, or --allow-unencrypted if the \
             network is one that you trust"
        );
    }
    Ok(None)
}

async fn serve(
    arguments: &Serve,
    warehouse: &Warehouse,
    server: &Server,
    tls: Option<Tls>,
    mut stop: StopSignals,
) -> Result<()> {
    create_admin(warehouse, &arguments.data).await?;
    let Serve { sql_addr, http_addr, http, .. } = arguments;
    let scheme = if tls.is_some() { "https" } else { "http" };
    let address = server.listen(*sql_addr, tls.clone()).with_context(|| format!("cannot listen on {sql_addr}"))?;
    let http_address = (server.listen_http(*http_addr, tls, http.limits()))
        .with_context(|| format!("cannot listen on {http_addr}; give HTTP another address with --http-addr"))?;
    let _announcement = Announcement::new(&arguments.data, address, server.owner_password())?;
    // A server is of use even if nobody reads its output.
    let _ = writeln!(io::stdout(), "listening on postgres://{ADMIN}@{address}/{DATABASE}");
    let _ = writeln!(io::stdout(), "listening on {scheme}://{http_address}");
    stop.received().await;
    tracing::info!("shutting down");
    Ok(())
}

async fn create_admin(warehouse: &Warehouse, data: &Path) -> Result<()> {
    if warehouse.verifier(ADMIN)?.is_some() {
        if env::var_os(PASSWORD_VARIABLE).is_some() {
            tracing::info!(
                "{ADMIN} keeps the password that it has: {PASSWORD_VARIABLE} counts at the first start only"
            );
        }
        return Ok(());
    }
    let password = match env::var(PASSWORD_VARIABLE) {
        Ok(password) if !password.is_empty() => {
            // A first start that crashed may have left one that was never committed.
            folder::remove_password(data)?;
            password
        }
        Err(VarError::NotPresent) => {
            let password = generate_password();
            let path = folder::write_password(data, &password)?;
            tracing::info!("the password of {ADMIN} is in {}", path.display());
            password
        }
        _ => bail!("{PASSWORD_VARIABLE} is empty or not UTF-8; set a password, or unset it to have one generated"),
    };
    Ok(set_password(warehouse, ADMIN, &password).await?)
}
