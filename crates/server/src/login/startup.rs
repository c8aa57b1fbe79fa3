//! A connection's first packets: who is calling, in which version of the protocol, with which settings.

use tricklehouse_types::{Result, SqlError, SqlState};

use super::{DATABASE, LOGIN_MESSAGE_BYTES, OWNER_PARAMETER};
use crate::Tls;
use crate::failure::{Failure, Flow};
use crate::registry::CancelKey;
use crate::wire::{Fields, Wire};

const VERSION_3_0: u32 = 3 << 16;
const CANCEL_REQUEST: u32 = 1234 << 16 | 5678;
const TLS_REQUEST: u32 = 1234 << 16 | 5679;
const GSS_REQUEST: u32 = 1234 << 16 | 5680;

pub(super) enum Request {
    Session(Startup),
    Cancel(CancelKey),
}

#[derive(Default)]
pub(super) struct Startup {
    pub user: String,
    pub database: String,
    pub as_owner: bool,
    /// In the order in which to apply them.
    pub settings: Vec<(String, String)>,
}

pub(super) async fn read(wire: &mut Wire, tls: Option<&Tls>) -> Flow<Request> {
    let (mut answered, mut is_encrypted) = (Vec::new(), false);
    loop {
        let packet = wire.packet(LOGIN_MESSAGE_BYTES).await?;
        let mut fields = Fields::new(&packet);
        match fields.u32()? {
            request @ (TLS_REQUEST | GSS_REQUEST) if !is_encrypted && !answered.contains(&request) => {
                answered.push(request);
                let accepted = tls.filter(|_| request == TLS_REQUEST);
                wire.output.answer_encryption(accepted.is_some());
                wire.flush().await?;
                if let Some(tls) = accepted {
                    wire.encrypt(&tls.acceptor).await?;
                    is_encrypted = true;
                }
            }
            // Most clients send these without TLS.
            CANCEL_REQUEST => return Ok(Request::Cancel(CancelKey { id: fields.i32()?, secret: fields.i32()? })),
            _ if !is_encrypted && tls.is_some_and(|tls| !tls.is_optional) => {
                let error =
                    SqlState::INVALID_AUTHORIZATION_SPECIFICATION.error("this server takes only TLS connections");
                return Err(Failure::Fatal(error.with_hint("Connect with sslmode=require, or a stricter mode.")));
            }
            version if version >> 16 == 3 => {
                let (startup, extensions) = parameters(fields)?;
                if version != VERSION_3_0 || !extensions.is_empty() {
                    wire.output.negotiate_version(VERSION_3_0, &extensions);
                }
                return Ok(Request::Session(startup));
            }
            version => {
                let error = SqlError::unsupported(format_args!("protocol {}.{}", version >> 16, version & 0xffff));
                return Err(Failure::Fatal(error.with_hint("The server speaks protocol 3.0.")));
            }
        }
    }
}

/// Also gives the protocol extensions that were asked for, none of which we have.
fn parameters(mut fields: Fields<'_>) -> Flow<(Startup, Vec<String>)> {
    let mut startup = Startup { database: DATABASE.into(), ..Startup::default() };
    let mut extensions = Vec::new();
    loop {
        let name = fields.string()?;
        if name.is_empty() {
            break;
        }
        match (name, fields.string()?) {
            ("user", user) => startup.user = user.into(),
            ("database", "") | ("replication", "false" | "off" | "no" | "0") => {}
            ("database", database) => startup.database = database.into(),
            ("replication", _) => return Err(SqlError::unsupported("a replication connection").into()),
            // As in PostgreSQL, a parameter of its own wins over the same one in `options`.
            ("options", options) => drop(startup.settings.splice(..0, settings_in(options)?)),
            (OWNER_PARAMETER, _) => startup.as_owner = true,
            _ if name.starts_with("_pq_.") => extensions.push(name.into()),
            (_, value) => startup.settings.push((name.into(), value.into())),
        }
    }
    fields.end()?;
    if startup.user.is_empty() {
        return Err(SqlState::INVALID_AUTHORIZATION_SPECIFICATION.error("the startup packet names no user").into());
    }
    Ok((startup, extensions))
}

/// Reads `-c name=value`, `-cname=value` and `--name=value`.
fn settings_in(options: &str) -> Result<Vec<(String, String)>> {
    let mut words = words(options).into_iter();
    let mut settings = Vec::new();
    while let Some(word) = words.next() {
        let setting = match word.strip_prefix("-c").or_else(|| word.strip_prefix("--")) {
            Some("") => words.next(),
            attached => attached.map(String::from),
        };
        let Some((name, value)) = setting.as_deref().and_then(|setting| setting.split_once('=')) else {
            return Err(SqlState::SYNTAX_ERROR
                .error(format!("invalid connection option \"{}\"", setting.unwrap_or(word)))
                .with_hint("Write each as -c name=value."));
        };
        settings.push((name.replace('-', "_"), value.into()));
    }
    Ok(settings)
}

/// Splits at blanks, except after a backslash.
fn words(options: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word = String::new();
    let mut characters = options.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => word.extend(characters.next()),
            _ if character.is_ascii_whitespace() => words.push(std::mem::take(&mut word)),
            _ => word.push(character),
        }
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    words
}
