//! Cuts a byte stream into messages, and holds replies back until they are due.
//!
//! - Memory is taken as bytes arrive, never because a length field asks for it.
//! - Only [`Wire::flush`] writes, so the replies to a whole pipeline leave in one system call.
//! - No wait for the client outlasts a shutdown by more than [`SHUTDOWN_GRACE`].
//!
//! `pgwire`'s codecs are not used: they allocate for each field, and replace invalid UTF-8 without a word.

mod incoming;
mod outgoing;

use std::time::Duration;

use bytes::{Buf, Bytes, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tricklehouse_types::SqlState;

use crate::failure::{Failure, Flow};
pub(crate) use incoming::{Fields, Format, Formats, Message, Target};
pub(crate) use outgoing::{Output, Severity, Signal};

const READ_BYTES: usize = 16 << 10;
/// Output is sent once this much has gathered.
const WRITE_BYTES: usize = 64 << 10;
/// A buffer that one large message grew past this size is given back.
const KEEP_BYTES: usize = 256 << 10;
/// How long a shutdown waits for a client to take its last replies.
pub(crate) const SHUTDOWN_GRACE: Duration = Duration::from_secs(2);

pub(crate) trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}

impl<S: AsyncRead + AsyncWrite + Unpin + Send> Stream for S {}

pub(crate) struct Wire {
    stream: Box<dyn Stream>,
    input: BytesMut,
    pub output: Output,
    shutdown: CancellationToken,
}

impl Wire {
    pub fn new(stream: Box<dyn Stream>, shutdown: CancellationToken) -> Self {
        Self { stream, input: BytesMut::new(), output: Output::default(), shutdown }
    }

    /// Goes on over TLS. After a failure nothing more reaches the client.
    pub async fn encrypt(&mut self, acceptor: &TlsAcceptor) -> Flow {
        let plain = std::mem::replace(&mut self.stream, Box::new(tokio::io::empty()));
        // They would pass for encrypted ones, though anyone on the way could have added them.
        if !self.input.is_empty() {
            return Err(Failure::malformed("unencrypted bytes after the request for TLS"));
        }
        let accepted = self.shutdown.run_until_cancelled(acceptor.accept(plain)).await.ok_or_else(Failure::shutdown)?;
        self.stream = Box::new(accepted.map_err(|error| Failure::malformed(format!("TLS failed: {error}")))?);
        Ok(())
    }

    /// Fails once the server is shutting down.
    pub fn check_running(&self) -> Flow {
        if self.shutdown.is_cancelled() { Err(Failure::shutdown()) } else { Ok(()) }
    }

    /// Waits for the next message to begin, and gives its kind without taking it.
    pub async fn peek(&mut self) -> Flow<u8> {
        self.fill(1).await?;
        Ok(self.input[0])
    }

    /// The kinds of the messages that have begun to arrive.
    pub fn waiting_kinds(&self) -> impl Iterator<Item = u8> {
        let after =
            |rest: &&'_ [u8]| rest.get(1..)?.first_chunk().map(|length| 1 + u32::from_be_bytes(*length) as usize);
        std::iter::successors(Some(&self.input[..]), move |rest| rest.get(after(rest)?..))
            .map_while(|rest| rest.first().copied())
    }

    pub async fn message(&mut self, limit_bytes: usize) -> Flow<Message> {
        self.check_running()?;
        let kind = self.peek().await?;
        self.input.advance(1);
        Ok(Message { kind, body: self.packet(limit_bytes).await? })
    }

    /// A length and the body that it counts: a message after its kind, or a startup packet, which has none.
    pub async fn packet(&mut self, limit_bytes: usize) -> Flow<Bytes> {
        self.fill(4).await?;
        let claimed = self.input.get_i32();
        let Some(length) = usize::try_from(claimed).ok().and_then(|length| length.checked_sub(4)) else {
            return Err(Failure::malformed(format!("invalid message length {claimed}")));
        };
        if length > limit_bytes {
            let message = format!("a message of {length} bytes is over the limit of {limit_bytes}");
            return Err(Failure::Fatal(SqlState::PROGRAM_LIMIT_EXCEEDED.error(message)));
        }
        self.fill(length).await?;
        let body = self.input.split_to(length).freeze();
        if length > KEEP_BYTES {
            self.input = BytesMut::from(&self.input[..]);
        }
        Ok(body)
    }

    async fn fill(&mut self, bytes: usize) -> Flow {
        while self.input.len() < bytes {
            self.input.reserve(READ_BYTES);
            let read = tokio::select! {
                biased;
                read = self.stream.read_buf(&mut self.input) => read?,
                () = self.shutdown.cancelled() => return Err(Failure::shutdown()),
            };
            if read == 0 {
                return Err(Failure::Disconnected);
            }
        }
        Ok(())
    }

    pub fn is_full(&self) -> bool {
        self.output.pending().len() >= WRITE_BYTES
    }

    pub async fn flush(&mut self) -> Flow {
        let out_of_time = async {
            self.shutdown.cancelled().await;
            tokio::time::sleep(SHUTDOWN_GRACE).await;
        };
        let write = async {
            self.stream.write_all(self.output.pending()).await?;
            self.stream.flush().await
        };
        tokio::select! {
            biased;
            written = write => written?,
            () = out_of_time => return Err(Failure::Disconnected),
        }
        self.output.clear(KEEP_BYTES);
        Ok(())
    }
}
