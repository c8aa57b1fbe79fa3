//! A session's settings. Each is honoured or refused: one that has only one value here takes only that value.

use std::collections::BTreeMap;
use std::time::Duration;

use tricklehouse_store::{CommitId, Store, Timestamp};
use tricklehouse_types::{Result, SqlError, SqlState, SqlType, Value, Zone};

use super::search_path::SearchPath;
use crate::{catalog, parse_duration, units};

/// A client's clock may be this far ahead of ours when it asks for "now".
const CLOCK_SLACK: Duration = Duration::from_secs(5);

/// Each name and its value, with the other spellings that mean the same, in lower case and without blanks.
const FIXED: &[(&str, &str, &[&str])] = &[
    ("server_version", "18.0", &[]),
    ("server_encoding", "UTF8", &[]),
    ("client_encoding", "UTF8", &["utf-8", "'utf-8'", "'utf8'", "unicode", "sql_ascii"]),
    ("DateStyle", "ISO, MDY", &["iso"]),
    ("IntervalStyle", "postgres", &[]),
    ("integer_datetimes", "on", &[]),
    ("standard_conforming_strings", "on", &["true"]),
    ("in_hot_standby", "off", &[]),
    ("server_version_num", "180000", &[]),
    ("password_encryption", "scram-sha-256", &[]),
    ("bytea_output", "hex", &[]),
    // Any value above 0 asks for the shortest text that reads back exactly.
    ("extra_float_digits", "1", &["2", "3"]),
    ("idle_session_timeout", "0", &[]),
    ("transaction_timeout", "0", &[]),
    ("jit", "off", &["false"]),
    ("lc_collate", "C", &[]),
    ("max_identifier_length", "63", &[]),
    ("max_index_keys", "32", &[]),
    // What pg_dump's scripts begin with. Without policies and functions, the two switches mean the same either way.
    ("row_security", "on", &["true", "off", "false"]),
    ("check_function_bodies", "on", &["true", "off", "false"]),
    ("xmloption", "content", &[]),
    ("default_tablespace", "", &[]),
    ("default_table_access_method", "heap", &[]),
    ("synchronous_commit", "on", &["true"]),
    ("transaction_isolation", "repeatable read", &["readcommitted", "readuncommitted"]),
    ("default_transaction_isolation", "repeatable read", &["readcommitted", "readuncommitted"]),
];
/// How many of [`FIXED`], from the first, a client is told of unasked.
const REPORTED: usize = 8;

/// The settings that have more values than one, and what each is for.
const CHANGEABLE: &[(&str, &str)] = &[
    ("application_name", "What the client calls itself."),
    ("as_of", "The past commit that the session reads."),
    ("client_min_messages", "The least level of message that the client is sent."),
    ("default_transaction_read_only", "Whether a new transaction refuses writes."),
    ("idle_in_transaction_session_timeout", "How long an open transaction may wait for its client."),
    ("lock_timeout", "How long a commit may wait for a statement that has its table's turn."),
    ("report_progress", "Whether a long load sends notices."),
    ("role", "The role that the session acts as."),
    ("search_path", "The schemas in which a bare name is sought."),
    ("snapshot_every", "How long the session's reports hold still."),
    ("statement_timeout", "How long a statement may take."),
    ("TimeZone", "The zone in which instants are read and shown."),
    ("transaction_read_only", "Whether this transaction refuses writes."),
];

/// How the names begin of PostgreSQL's everyday settings that we lack. They are refused as such, and not as misspelt.
const LACKING: &str = "enable_ work_mem maintenance_work_mem temp_buffers max_parallel_ random_page_cost \
    effective_cache_size plan_cache_mode session_replication_role lc_ log_";

/// How many settings of its own, with a dot in their names, a session may have.
const CUSTOM_LIMIT: usize = 1000;

const MESSAGE_LEVELS: [&str; 3] = ["notice", "warning", "error"];

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Settings {
    /// Who logged in, and whether they were a superuser then.
    pub user: String,
    is_superuser: bool,
    /// From `SET ROLE`. Each statement checks again that the user may act as it.
    pub role: Option<String>,
    pub as_of: Option<CommitId>,
    pub snapshot_every: Option<Duration>,
    pub read_only: bool,
    /// Whether the open transaction is the other way from `read_only`. The session keeps this true.
    pub(super) has_unusual_access: bool,
    pub report_progress: bool,
    pub zone: Zone,
    /// `None` until the zone is set.
    zone_name: Option<String>,
    pub statement_timeout: Option<Duration>,
    pub lock_timeout: Option<Duration>,
    pub idle_in_transaction: Option<Duration>,
    pub(super) search_path: SearchPath,
    /// The place in [`MESSAGE_LEVELS`] of the least that the client is sent.
    least_message: usize,
    application_name: String,
    custom: BTreeMap<String, String>,
}

impl Settings {
    pub fn of_user(user: &str, is_superuser: bool) -> Self {
        Self { user: user.into(), is_superuser, ..Self::default() }
    }

    /// `None` puts back the value in `defaults`.
    pub fn set(&mut self, name: &str, value: Option<&str>, defaults: &Self, store: &Store) -> Result<()> {
        let timeout = |default| match value {
            None => Ok(default),
            Some(text) => units::parse_timeout(text)
                .map(|limit| Some(limit).filter(|it| !it.is_zero()))
                .map_err(units::naming(name)),
        };
        match (name.to_lowercase().as_str(), value) {
            ("role", None) => self.role.clone_from(&defaults.role),
            ("role", Some(role)) => self.role = Some(role.into()).filter(|role| role != "none"),
            ("session_authorization" | "is_superuser", Some(_)) => {
                return Err(SqlError::unsupported(format!("setting {name}")));
            }
            ("session_authorization" | "is_superuser", None) => {}
            ("as_of", None) => self.as_of = defaults.as_of,
            ("as_of", Some(text)) => self.as_of = Some(point_in_time(text, self.zone, store)?),
            ("snapshot_every", None) => self.snapshot_every = defaults.snapshot_every,
            ("snapshot_every", Some(text)) => {
                self.snapshot_every =
                    Some(parse_duration(text).map_err(units::naming(name))?).filter(|every| !every.is_zero())
            }
            ("default_transaction_read_only", _) => {
                self.read_only = value.map_or(Ok(defaults.read_only), parse_switch)?
            }
            ("timezone", None) => (self.zone, self.zone_name) = (defaults.zone, defaults.zone_name.clone()),
            ("timezone", Some(text)) => {
                (self.zone, self.zone_name) = Zone::of_setting(text).map(|(zone, name)| (zone, Some(name)))?
            }
            ("statement_timeout", _) => self.statement_timeout = timeout(defaults.statement_timeout)?,
            ("lock_timeout", _) => self.lock_timeout = timeout(defaults.lock_timeout)?,
            ("idle_in_transaction_session_timeout", _) => {
                self.idle_in_transaction = timeout(defaults.idle_in_transaction)?
            }
            ("search_path", None) => self.search_path = defaults.search_path.clone(),
            ("search_path", Some(text)) => self.search_path = SearchPath::parse(text)?,
            ("report_progress", _) => {
                self.report_progress = value.map_or(Ok(defaults.report_progress), parse_switch)?
            }
            ("application_name", _) => self.application_name = value.unwrap_or(&defaults.application_name).into(),
            ("client_min_messages", None) => self.least_message = defaults.least_message,
            ("client_min_messages", Some(level)) => {
                let known = MESSAGE_LEVELS.iter().position(|known| known.eq_ignore_ascii_case(level));
                self.least_message =
                    known.ok_or_else(|| SqlError::unsupported(format!("client_min_messages = {level}")))?;
            }
            (name, _) if name.contains('.') => {
                if self.custom.len() >= CUSTOM_LIMIT && !self.custom.contains_key(name) {
                    let message = format!("a session has at most {CUSTOM_LIMIT} settings of its own");
                    return Err(SqlState::CONFIGURATION_LIMIT_EXCEEDED.error(message));
                }
                let value = value.or(defaults.custom.get(name).map(String::as_str));
                self.custom.insert(name.into(), value.unwrap_or_default().into());
            }
            _ => {
                let (name, only, synonyms) = fixed(name)?;
                let plain = |text: &str| text.to_lowercase().replace(' ', "");
                if let Some(other) =
                    value.filter(|text| plain(text) != plain(only) && !synonyms.contains(&&*plain(text)))
                {
                    let hint = format!("{name} is always {only}.");
                    return Err(SqlError::unsupported(format!("{name} = '{other}'")).with_hint(hint));
                }
            }
        }
        Ok(())
    }

    /// A setting's proper name, and its value.
    pub fn show(&self, name: &str) -> Result<(String, String)> {
        let name = name.to_lowercase();
        let value = match name.as_str() {
            "role" => self.role.as_deref().unwrap_or("none").into(),
            "session_authorization" => self.user.clone(),
            "is_superuser" => if self.is_superuser && self.role.is_none() { "on" } else { "off" }.into(),
            "as_of" => self.as_of.map(|commit| commit.to_string()).unwrap_or_default(),
            "snapshot_every" => {
                self.snapshot_every.map_or("0".into(), |every| SqlType::Interval.display(&units::interval(every)))
            }
            "default_transaction_read_only" => if self.read_only { "on" } else { "off" }.into(),
            "transaction_read_only" => {
                if self.read_only != self.has_unusual_access || self.as_of.is_some() { "on" } else { "off" }.into()
            }
            "timezone" => return Ok(("TimeZone".into(), self.zone_name.as_deref().unwrap_or("UTC").into())),
            "statement_timeout" => self.statement_timeout.map_or("0".into(), units::format_timeout),
            "lock_timeout" => self.lock_timeout.map_or("0".into(), units::format_timeout),
            "idle_in_transaction_session_timeout" => self.idle_in_transaction.map_or("0".into(), units::format_timeout),
            "search_path" => self.search_path.to_string(),
            "report_progress" => if self.report_progress { "on" } else { "off" }.into(),
            "application_name" => self.application_name.clone(),
            "client_min_messages" => MESSAGE_LEVELS[self.least_message].into(),
            custom if let Some(value) = self.custom.get(custom) => value.clone(),
            _ => return fixed(&name).map(|(name, value, _)| (name.into(), value.into())),
        };
        Ok((name, value))
    }

    /// The name, the value and the purpose of each, in order. As in PostgreSQL, the session's own are left out.
    pub fn all(&self) -> Vec<(&'static str, String, &'static str)> {
        let known = CHANGEABLE.iter().copied().chain(FIXED.iter().map(|(name, ..)| (*name, "It has no other value.")));
        let mut all: Vec<_> = known.filter_map(|(name, about)| Some((name, self.show(name).ok()?.1, about))).collect();
        all.sort_by_key(|(name, ..)| name.to_lowercase());
        all
    }

    pub fn wants(&self, notice: &SqlError) -> bool {
        usize::from(notice.state().is_warning()) >= self.least_message
    }

    /// What a client must be told, when it was last told `before`.
    pub fn report(&self, before: Option<&Self>) -> Vec<(&'static str, String)> {
        let fixed =
            FIXED[..REPORTED].iter().filter(|_| before.is_none()).map(|(name, value, _)| (*name, (*value).into()));
        let value = |settings: &Self, name| settings.show(name).ok().map(|(_, value)| value);
        let changed =
            ["TimeZone", "application_name", "is_superuser", "session_authorization", "default_transaction_read_only"]
                .into_iter()
                .filter_map(|name| {
                    value(self, name)
                        .filter(|now| before.and_then(|it| value(it, name)).as_ref() != Some(now))
                        .map(|now| (name, now))
                });
        fixed.chain(changed).collect()
    }
}

fn fixed(name: &str) -> Result<(&'static str, &'static str, &'static [&'static str])> {
    let unknown = || match LACKING.split_whitespace().any(|start| name.to_lowercase().starts_with(start)) {
        true => SqlError::unsupported(format!("the setting {name}")),
        false => SqlState::UNDEFINED_OBJECT.error(format!("unrecognized configuration parameter \"{name}\"")),
    };
    FIXED.iter().copied().find(|(known, ..)| known.eq_ignore_ascii_case(name)).ok_or_else(unknown)
}

pub(crate) fn parse_switch(text: &str) -> Result<bool> {
    let refused = |_| SqlState::INVALID_PARAMETER_VALUE.error(format!("\"{text}\" is neither on nor off"));
    SqlType::Boolean.parse_text(text).map(|value| value == Value::Boolean(true)).map_err(refused)
}

/// A commit's number, or a time, which stands for the last commit made by then.
fn point_in_time(text: &str, zone: Zone, store: &Store) -> Result<CommitId> {
    let snapshot = store.snapshot();
    let invalid = |why: &str| SqlState::INVALID_PARAMETER_VALUE.error(format!("as_of = '{text}' {why}"));
    if let Ok(number) = text.trim().parse() {
        return catalog::past_commit(store, &snapshot, number);
    }
    let Ok(Value::Int(micros)) = SqlType::TimestampTz.parse_text_in(text, zone) else {
        return Err(invalid("is neither the number of a commit nor a timestamp"));
    };
    if Timestamp(micros).minus(CLOCK_SLACK) > store.now() {
        return Err(invalid("is in the future"));
    }
    catalog::past_commit(store, &snapshot, snapshot.timeline().commit_at(Timestamp(micros))?.0)
}
