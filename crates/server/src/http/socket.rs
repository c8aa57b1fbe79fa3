//! Watches a connection's answers leave: whether one is owed, and whether the client still takes its bytes.
//!
//! hyper flushes the socket only when its own buffer is empty, so a finished flush means that all so far has left.
//!
//! - A body that fails is sent as far as it got, and then the connection is cut without the body's end mark.
//! - A write that makes no headway fails, so a client that stops reading cannot hold a snapshot or a shutdown.

use std::convert::Infallible;
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use futures::future::BoxFuture;
use hyper::body::{Body, Frame, SizeHint};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::wire::{SHUTDOWN_GRACE, Stream};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    /// Until a request's head is whole.
    Idle,
    Answering,
    /// Becomes `Idle` at the next flush.
    Answered,
    /// Becomes `Cut` at the next flush.
    Failed,
    Cut,
}

fn advance(phase: &watch::Sender<Phase>, from: Phase, to: Phase) {
    if *phase.borrow() == from {
        phase.send_replace(to);
    }
}

/// A response's body.
pub(super) struct Answer {
    pub body: axum::body::Body,
    pub phase: watch::Sender<Phase>,
}

impl Body for Answer {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        if *self.phase.borrow() == Phase::Answering {
            match ready!(Pin::new(&mut self.body).poll_frame(cx)).transpose() {
                Ok(frame) => return Poll::Ready(frame.map(Ok)),
                // Given the error, hyper would throw away what it has buffered, which says what went wrong.
                Err(_) => advance(&self.phase, Phase::Answering, Phase::Failed),
            }
        }
        Poll::Pending
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for Answer {
    fn drop(&mut self) {
        advance(&self.phase, Phase::Answering, Phase::Answered);
    }
}

pub(super) struct Socket {
    pub stream: Box<dyn Stream>,
    phase: watch::Sender<Phase>,
    patience: Duration,
    shutdown: CancellationToken,
    /// Runs out while a write is waiting.
    stall: Option<BoxFuture<'static, ()>>,
}

impl Socket {
    pub fn new(
        stream: Box<dyn Stream>,
        phase: watch::Sender<Phase>,
        patience: Duration,
        shutdown: CancellationToken,
    ) -> Self {
        Self { stream, phase, patience, shutdown, stall: None }
    }

    fn patiently<T>(
        &mut self,
        cx: &mut Context<'_>,
        write: impl FnOnce(Pin<&mut dyn Stream>, &mut Context<'_>) -> Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        let mut written = write(Pin::new(&mut *self.stream), cx);
        if written.is_pending() {
            let stall = self.stall.get_or_insert_with(|| Box::pin(give_up(self.patience, self.shutdown.clone())));
            ready!(stall.as_mut().poll(cx));
            written = Poll::Ready(Err(io::ErrorKind::TimedOut.into()));
        }
        self.stall = None;
        written
    }
}

async fn give_up(patience: Duration, shutdown: CancellationToken) {
    if timeout(patience, shutdown.cancelled()).await.is_ok() {
        sleep(SHUTDOWN_GRACE).await;
    }
}

impl AsyncRead for Socket {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Socket {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.patiently(cx, |stream, cx| stream.poll_write(cx, bytes))
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        pieces: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.patiently(cx, |stream, cx| stream.poll_write_vectored(cx, pieces))
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.patiently(cx, |stream, cx| stream.poll_flush(cx)))?;
        advance(&self.phase, Phase::Answered, Phase::Idle);
        advance(&self.phase, Phase::Failed, Phase::Cut);
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.patiently(cx, |stream, cx| stream.poll_shutdown(cx))
    }
}
