//! Accepts HTTP connections, and takes each from its first byte to its close.
//!
//! - A connection that may not be served is still told why, in HTTP.
//! - At a shutdown, a connection ends as soon as it owes no answer.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::header::CONNECTION;
use axum::http::{Request, StatusCode};
use axum::response::IntoResponse;
use futures::FutureExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, watch};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tower_service::Service;
use tricklehouse_types::SqlState;

use super::Site;
use super::problem::Problem;
use super::socket::{Answer, Phase, Socket};
use crate::Tls;
use crate::server::next_client;
use crate::wire::Stream;

/// Clients keep idle connections, which hold no session.
const CONNECTIONS_PER_SESSION: usize = 2;
/// How many more may be getting their refusal. The rest wait in the kernel's queue.
const REFUSALS: usize = 256;
const HEAD_BYTES: usize = 64 << 10;
/// How long a client that is being turned away gets to ask, and how long one gets to stop sending.
const PARTING: Duration = Duration::from_secs(5);
const TLS_HANDSHAKE: u8 = 22;

pub(super) async fn accept(site: Arc<Site>, router: Router, listener: TcpListener, tls: Option<Tls>) {
    let limit = site.server.limits.connections.saturating_mul(CONNECTIONS_PER_SESSION).min(u32::MAX as usize);
    let (open, served) = (Arc::new(Semaphore::new(limit + REFUSALS)), Arc::new(Semaphore::new(limit)));
    while let Ok(place) = Arc::clone(&open).acquire_owned().await {
        let (stream, address) = next_client(&listener).await;
        let seat = Arc::clone(&served).try_acquire_owned().ok();
        let connection = Connection {
            router: router.clone(),
            address,
            patience: if seat.is_some() { site.limits.patience } else { site.limits.patience.min(PARTING) },
            shutdown: site.server.shutdown.child_token(),
            refusal: seat.is_none().then(|| crowded(limit)),
        };
        site.server.tasks.spawn(connection.run(stream, tls.clone()).map(|()| drop((place, seat))));
    }
}

fn crowded(limit: usize) -> Problem {
    let error = SqlState::TOO_MANY_CONNECTIONS.error(format!("too many HTTP connections: the limit is {limit}"));
    error.with_hint("Close some, or start the server with a higher --max-connections.").into()
}

struct Connection {
    router: Router,
    address: SocketAddr,
    patience: Duration,
    shutdown: CancellationToken,
    /// The only answer that it will get.
    refusal: Option<Problem>,
}

impl Connection {
    /// What goes wrong at this level is the client's doing, and nobody is left to tell.
    async fn run(mut self, stream: TcpStream, tls: Option<Tls>) {
        let shutdown = self.shutdown.clone();
        let opened = shutdown.run_until_cancelled(timeout(self.patience, self.open(stream, tls))).await;
        let Some(Ok(Ok(stream))) = opened else { return };
        let mut stream = self.converse(stream).await;
        // Closing with bytes unread resets the connection, and a client that is still sending would lose its answer.
        let parting = async {
            stream.shutdown().await?;
            tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
        };
        shutdown.run_until_cancelled(timeout(PARTING, parting)).await;
    }

    async fn open(&mut self, stream: TcpStream, tls: Option<Tls>) -> io::Result<Box<dyn Stream>> {
        let Some(tls) = tls else { return Ok(Box::new(stream)) };
        let mut first = [0];
        stream.peek(&mut first).await?;
        if first == [TLS_HANDSHAKE] {
            return Ok(Box::new(tls.acceptor.accept(stream).await?));
        }
        if !tls.is_optional {
            let error = SqlState::INVALID_AUTHORIZATION_SPECIFICATION.error("this server takes only TLS connections");
            self.refusal = Some(Problem::new(StatusCode::BAD_REQUEST, error.with_hint("Use https://.")));
        }
        Ok(Box::new(stream))
    }

    async fn converse(self, stream: Box<dyn Stream>) -> Box<dyn Stream> {
        let (phase, phases) = watch::channel(Phase::Idle);
        let socket = Socket::new(stream, phase.clone(), self.patience, self.shutdown.clone());
        let Self { router, address, patience, shutdown, refusal } = self;
        let service = service_fn(move |mut request: Request<Incoming>| {
            phase.send_replace(Phase::Answering);
            request.extensions_mut().insert(address);
            let (mut router, refusal, phase) = (router.clone(), refusal.clone(), phase.clone());
            Box::pin(async move {
                let response = match refusal {
                    Some(refusal) => ([(CONNECTION, "close")], refusal).into_response(),
                    None => router.call(request).await?,
                };
                Ok::<_, Infallible>(response.map(|body| Answer { body, phase }))
            })
        });
        let mut connection =
            http1::Builder::new().max_buf_size(HEAD_BYTES).serve_connection(TokioIo::new(socket), service);
        tokio::select! {
            biased;
            _ = &mut connection => {}
            () = over(phases, patience, &shutdown) => {}
        }
        connection.into_parts().io.into_inner().stream
    }
}

/// Returns when the connection is to be closed from our side.
async fn over(mut phases: watch::Receiver<Phase>, patience: Duration, shutdown: &CancellationToken) {
    loop {
        let phase = *phases.borrow_and_update();
        tokio::select! {
            biased;
            () = async {}, if phase == Phase::Cut => return,
            changed = phases.changed() => if changed.is_err() { return },
            () = shutdown.cancelled(), if phase == Phase::Idle => return,
            () = sleep(patience), if phase == Phase::Idle => return,
        }
    }
}
