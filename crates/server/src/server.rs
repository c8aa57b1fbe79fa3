//! Accepts connections, gives each a task, and ends them all in order.
//!
//! - The warehouse closes only after the last connection has ended, so a commit in flight is finished and answered.
//! - Both the connections that are logging in and those that have are bounded.

use std::io;
use std::net::SocketAddr;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use tokio::io::DuplexStream;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tricklehouse_types::{Result, SqlError, SqlState};
use tricklehouse_warehouse::Warehouse;

use crate::Tls;
use crate::connection::Connection;
use crate::failure::{Failure, Flow};
use crate::http::{self, HttpLimits};
use crate::login::{Arrival, Login, Origin};
use crate::registry::Registry;
use crate::wire::{Severity, Stream, Wire};

/// How many clients may be logging in at once. As many again wait in the kernel's queue.
const PENDING_LOGINS: u32 = 1024;
const IN_PROCESS_BUFFER_BYTES: usize = 256 << 10;
const RETRY_INTERVAL: Duration = Duration::from_millis(100);

/// What clients may ask of a [`Server`].
#[derive(Clone, Debug)]
pub struct Limits {
    /// Connections that have logged in. One more gets 53300.
    pub connections: usize,
    /// The largest message. A larger one gets 54000 and ends its connection.
    pub message_bytes: usize,
    /// From connecting to having logged in.
    pub login_timeout: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self { connections: 500, message_bytes: 256 << 20, login_timeout: Duration::from_secs(30) }
    }
}

/// Serves one warehouse on the current Tokio runtime. Planning recurses, so give its threads 8 MB stacks.
#[derive(Clone)]
pub struct Server(Arc<Shared>);

pub(crate) struct Shared {
    pub warehouse: Warehouse,
    pub limits: Limits,
    pub login: Login,
    pub registry: Registry,
    pub shutdown: CancellationToken,
    pub tasks: TaskTracker,
}

impl Server {
    pub fn new(warehouse: Warehouse, limits: Limits) -> Self {
        Self(Arc::new(Shared {
            login: Login::new(warehouse.clone()),
            registry: Registry::new(limits.connections),
            shutdown: CancellationToken::new(),
            tasks: TaskTracker::new(),
            warehouse,
            limits,
        }))
    }

    /// A second password of the superuser, valid until this server stops, to be left where only the data folder's
    /// owner can read it. See [`OWNER_PARAMETER`](crate::OWNER_PARAMETER).
    pub fn owner_password(&self) -> &str {
        &self.0.login.owner_password
    }

    /// Starts accepting connections, and returns the address that was bound.
    pub fn listen(&self, address: SocketAddr, tls: Option<Tls>) -> io::Result<SocketAddr> {
        let listener = bind(address)?;
        let bound = listener.local_addr()?;
        let server = self.clone();
        self.0.tasks.spawn(async move { server.0.shutdown.run_until_cancelled(server.accept(listener, tls)).await });
        Ok(bound)
    }

    /// The same for HTTP.
    pub fn listen_http(&self, address: SocketAddr, tls: Option<Tls>, limits: HttpLimits) -> io::Result<SocketAddr> {
        let listener = bind(address)?;
        let bound = listener.local_addr()?;
        http::serve(self.0.clone(), listener, tls, limits);
        Ok(bound)
    }

    /// A connection that needs no socket and no password.
    pub fn connect_in_process(&self) -> DuplexStream {
        let (theirs, ours) = tokio::io::duplex(IN_PROCESS_BUFFER_BYTES);
        self.spawn(Box::new(ours), None);
        theirs
    }

    /// Stops accepting, cancels running queries, tells every client 57P01 and closes the warehouse.
    pub async fn shut_down(&self) -> Result<()> {
        let Shared { warehouse, registry, shutdown, tasks, .. } = &*self.0;
        shutdown.cancel();
        tasks.close();
        // A cancel misses a statement that was just about to start, so it is repeated.
        registry.cancel_all();
        while timeout(RETRY_INTERVAL, tasks.wait()).await.is_err() {
            registry.cancel_all();
        }
        let warehouse = warehouse.clone();
        tokio::task::spawn_blocking(move || warehouse.close()).await.map_err(SqlError::internal)?
    }

    async fn accept(&self, listener: TcpListener, tls: Option<Tls>) {
        let pending = Arc::new(Semaphore::new(PENDING_LOGINS as usize));
        while let Ok(place) = pending.clone().acquire_owned().await {
            let (stream, address) = next_client(&listener).await;
            self.spawn(Box::new(stream), Some(Caller { address, place, tls: tls.clone() }));
        }
    }

    fn spawn(&self, stream: Box<dyn Stream>, caller: Option<Caller>) {
        let shared = self.0.clone();
        // A token of its own, so that connections do not contend for one lock at every read.
        let mut wire = Wire::new(stream, shared.shutdown.child_token());
        self.0.tasks.spawn(async move {
            let client = caller.as_ref().map(|caller| tracing::field::display(caller.address));
            let error = match AssertUnwindSafe(shared.converse(&mut wire, caller)).catch_unwind().await {
                Ok(Ok(()) | Err(Failure::Disconnected)) => return,
                Ok(Err(Failure::Fatal(error) | Failure::Statement(error))) => error,
                Err(_) => SqlError::internal("the connection panicked").with_hint("The server's log has the place."),
            };
            if error.state() != SqlState::ADMIN_SHUTDOWN {
                tracing::warn!(client, state = error.state().code(), reason = error.message(), "ended a connection");
            }
            wire.output.report(Severity::Fatal, &error);
            // The client may be gone or not reading, and then there is nothing more to do for it.
            let _ = timeout(shared.limits.login_timeout, wire.flush()).await;
        });
    }
}

fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    // Accepted sockets inherit this. Without it a client that vanished would pin its snapshot for ever.
    socket.set_keepalive(true)?;
    socket.bind(address)?;
    socket.listen(PENDING_LOGINS)
}

pub(crate) async fn next_client(listener: &TcpListener) -> (TcpStream, SocketAddr) {
    loop {
        match listener.accept().await {
            Ok((stream, address)) => {
                // This fails only on a socket that is already dead, which the first read finds out.
                let _ = stream.set_nodelay(true);
                return (stream, address);
            }
            Err(error) => {
                // Out of file descriptors, most likely: trying again at once would only spin.
                tracing::warn!(%error, "cannot accept a connection");
                sleep(RETRY_INTERVAL).await;
            }
        }
    }
}

/// A client on the network that has yet to log in.
struct Caller {
    address: SocketAddr,
    place: OwnedSemaphorePermit,
    tls: Option<Tls>,
}

impl Shared {
    async fn converse(&self, wire: &mut Wire, caller: Option<Caller>) -> Flow {
        let origin = caller.as_ref().map_or(Origin::InProcess, |caller| Origin::Network(caller.tls.as_ref()));
        let arrival = timeout(self.limits.login_timeout, self.login.admit(wire, origin))
            .await
            .map_err(|_| SqlState::QUERY_CANCELED.error("the login took too long"))??;
        drop(caller.map(|caller| caller.place));
        match arrival {
            Arrival::Cancel(key) => {
                self.registry.cancel(key);
                Ok(())
            }
            Arrival::Session(session) => {
                let registration = self.registry.register(session.canceller())?;
                wire.output.cancel_key(registration.key.id, registration.key.secret);
                Connection::new(wire, *session, self.limits.message_bytes).run().await
            }
        }
    }
}
