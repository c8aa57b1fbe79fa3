//! The command line. The comments here are its `--help`.

use std::net::{SocketAddr, ToSocketAddrs};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser};
use tricklehouse_server::HttpLimits;
use tricklehouse_warehouse::{Options, parse_duration, parse_size};

use crate::sql::Format;

pub const DEFAULT_SQL_ADDRESS: &str = "127.0.0.1:5544";

/// A real-time data warehouse that speaks PostgreSQL's protocol
#[derive(Parser)]
#[command(name = "tricklehouse", version)]
pub enum Command {
    /// Watch a simulated shop feed a temporary warehouse, and query it with psql
    Demo(Demo),
    /// Serve a warehouse to PostgreSQL clients and over HTTP
    #[command(after_help = "The first start creates the superuser admin, with the password in TRICKLEHOUSE_PASSWORD \
                            or else a generated one, kept in DIR/admin-password.")]
    Serve(Serve),
    /// Run SQL from an argument, a file or standard input, or open a shell
    Sql(Sql),
    /// Check every checksum and invariant of a warehouse
    Verify(Target),
}

#[derive(Args)]
pub struct Demo {
    /// Stop after this long, not at Ctrl-C
    #[arg(long, value_name = "N")]
    pub seconds: Option<u32>,
}

#[derive(Args)]
pub struct Serve {
    /// The warehouse's folder, created if need be
    #[arg(long, env = "TRICKLEHOUSE_DATA", value_name = "DIR")]
    pub data: PathBuf,
    /// Where to listen for PostgreSQL clients; port 0 picks a free one
    #[arg(long, env = "TRICKLEHOUSE_SQL_ADDR", value_name = "HOST:PORT")]
    #[arg(default_value = DEFAULT_SQL_ADDRESS, value_parser = parse_address)]
    pub sql_addr: SocketAddr,
    /// Where to listen for HTTP; port 0 picks a free one
    #[arg(long, env = "TRICKLEHOUSE_HTTP_ADDR", value_name = "HOST:PORT")]
    #[arg(default_value = "127.0.0.1:8544", value_parser = parse_address)]
    pub http_addr: SocketAddr,
    /// The server's certificate, in PEM. Clients must then use TLS
    #[arg(long, env = "TRICKLEHOUSE_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    pub tls_cert: Option<PathBuf>,
    /// The certificate's private key, in PEM
    #[arg(long, env = "TRICKLEHOUSE_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    pub tls_key: Option<PathBuf>,
    /// Let clients connect without TLS, even from beyond this machine
    #[arg(long, env = "TRICKLEHOUSE_ALLOW_UNENCRYPTED", value_parser = clap::builder::BoolishValueParser::new())]
    pub allow_unencrypted: bool,
    /// How many clients may be logged in at once [default: 500]
    #[arg(long, env = "TRICKLEHOUSE_MAX_CONNECTIONS", value_name = "N")]
    pub max_connections: Option<NonZeroUsize>,
    #[command(flatten)]
    pub tuning: Tuning,
    #[command(flatten, next_help_heading = "HTTP")]
    pub http: Http,
}

#[derive(Args)]
pub struct Http {
    /// The largest file that a request may load, once unpacked [default: 4GB]
    #[arg(long, env = "TRICKLEHOUSE_MAX_UPLOAD", value_name = "SIZE", value_parser = parse_size)]
    max_upload: Option<usize>,
    /// How long to wait for a client that neither sends nor reads [default: '60 seconds']
    #[arg(long, env = "TRICKLEHOUSE_HTTP_TIMEOUT", value_name = "DURATION", value_parser = parse_period)]
    http_timeout: Option<Duration>,
    /// How long an Idempotency-Key is remembered [default: '24 hours']
    #[arg(long, env = "TRICKLEHOUSE_IDEMPOTENCY_WINDOW", value_name = "DURATION", value_parser = parse_period)]
    idempotency_window: Option<Duration>,
}

impl Http {
    pub fn limits(&self) -> HttpLimits {
        let usual = HttpLimits::default();
        HttpLimits {
            upload_bytes: self.max_upload.unwrap_or(usual.upload_bytes),
            patience: self.http_timeout.unwrap_or(usual.patience),
            key_window: self.idempotency_window.unwrap_or(usual.key_window),
        }
    }
}

#[derive(Args)]
pub struct Sql {
    #[command(flatten)]
    pub target: Target,
    /// Statements to run; may be repeated
    #[arg(short, long, value_name = "SQL", allow_hyphen_values = true)]
    pub command: Vec<String>,
    /// A file of statements to run; - is standard input
    #[arg(short, long, conflicts_with = "command")]
    pub file: Option<PathBuf>,
    /// How to print rows
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
    #[command(flatten, next_help_heading = "When no server holds DIR")]
    pub tuning: Tuning,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct Target {
    /// The warehouse's folder; if a server holds it, go through that server
    #[arg(long, value_name = "DIR")]
    pub data: Option<PathBuf>,
    /// A server, as postgres://user:password@host:port/main; the password may be in TRICKLEHOUSE_PASSWORD
    #[arg(long)]
    pub url: Option<String>,
}

#[derive(Args)]
pub struct Tuning {
    /// One budget for recent rows, caches and queries [default: 4GB]
    #[arg(long, env = "TRICKLEHOUSE_MEMORY", value_name = "SIZE", value_parser = parse_size)]
    memory: Option<usize>,
    /// How long history is kept for as_of, changes and RESTORE TABLE [default: as last given, at first '7 days']
    #[arg(long, env = "TRICKLEHOUSE_TIME_TRAVEL", value_name = "DURATION", value_parser = parse_duration)]
    time_travel: Option<Duration>,
}

impl Tuning {
    pub fn options(&self) -> Options {
        Options { memory_bytes: self.memory.unwrap_or(Options::default().memory_bytes), time_travel: self.time_travel }
    }
}

/// Zero is refused, since it means "no limit" to many programs and would mean the opposite here.
fn parse_period(text: &str) -> Result<Duration, String> {
    let period = parse_duration(text).map_err(|error| error.to_string())?;
    if period.is_zero() { Err("it must be longer than zero".into()) } else { Ok(period) }
}

/// Of a name's addresses, IPv4 goes first: it is the one that clients of `localhost` are sure to try.
fn parse_address(text: &str) -> Result<SocketAddr, String> {
    let addresses = text.to_socket_addrs().map_err(|error| format!("{error}; write it like {DEFAULT_SQL_ADDRESS}"))?;
    addresses.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| "the host has no address".into())
}
