//! A session's settings. Each is honoured or refused: one that has only one value here takes only that value.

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
    ("is_superuser", "on", &[]),
    ("server_version_num", "180000", &[]),
    ("bytea_output", "hex", &[]),
    // Any value above 0 asks for the shortest text that reads back exactly.
    ("extra_float_digits", "1", &["2", "3"]),
    ("lock_timeout", "0", &[]),
    ("idle_in_transaction_session_timeout", "0", &[]),
    ("synchronous_commit", "on", &["true"]),
    ("transaction_isolation", "repeatable read", &["readcommitted", "readuncommitted"]),
    ("default_transaction_isolation", "repeatable read", &["readcommitted", "readuncommitted"]),
];
/// How many of [`FIXED`], from the first, a client is told of unasked.
const REPORTED: usize = 8;

const CHANGEABLE: &str = "application_name as_of client_min_messages default_transaction_read_only report_progress \
    search_path snapshot_every statement_timeout TimeZone";

const MESSAGE_LEVELS: [&str; 3] = ["notice", "warning", "error"];

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Settings {
    pub as_of: Option<CommitId>,
    pub snapshot_every: Option<Duration>,
    pub read_only: bool,
    pub report_progress: bool,
    pub zone: Zone,
    /// `None` until the zone is set.
    zone_name: Option<String>,
    pub statement_timeout: Option<Duration>,
    pub(super) search_path: SearchPath,
    /// The place in [`MESSAGE_LEVELS`] of the least that the client is sent.
    least_message: usize,
    application_name: String,
}

impl Settings {
    /// `None` puts back the value in `defaults`.
    pub fn set(&mut self, name: &str, value: Option<&str>, defaults: &Self, store: &Store) -> Result<()> {
        match (name.to_lowercase().as_str(), value) {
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
            ("statement_timeout", None) => self.statement_timeout = defaults.statement_timeout,
            ("statement_timeout", Some(text)) => {
                self.statement_timeout =
                    Some(units::parse_timeout(text).map_err(units::naming(name))?).filter(|limit| !limit.is_zero())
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
            "as_of" => self.as_of.map(|commit| commit.to_string()).unwrap_or_default(),
            "snapshot_every" => {
                self.snapshot_every.map_or("0".into(), |every| SqlType::Interval.display(&units::interval(every)))
            }
            "default_transaction_read_only" => if self.read_only { "on" } else { "off" }.into(),
            "timezone" => return Ok(("TimeZone".into(), self.zone_name.as_deref().unwrap_or("UTC").into())),
            "statement_timeout" => self.statement_timeout.map_or("0".into(), units::format_timeout),
            "search_path" => self.search_path.to_string(),
            "report_progress" => if self.report_progress { "on" } else { "off" }.into(),
            "application_name" => self.application_name.clone(),
            "client_min_messages" => MESSAGE_LEVELS[self.least_message].into(),
            _ => return fixed(&name).map(|(name, value, _)| (name.into(), value.into())),
        };
        Ok((name, value))
    }

    /// Each setting's name, its value, and its purpose.
    pub fn all(&self) -> Vec<(&'static str, String, &'static str)> {
        let names = CHANGEABLE.split(' ').chain(FIXED.iter().map(|(name, ..)| *name));
        names.filter_map(|name| Some((name, self.show(name).ok()?.1, ""))).collect()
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
            ["TimeZone", "application_name", "default_transaction_read_only"].into_iter().filter_map(|name| {
                value(self, name)
                    .filter(|now| before.and_then(|it| value(it, name)).as_ref() != Some(now))
                    .map(|now| (name, now))
            });
        fixed.chain(changed).collect()
    }
}

fn fixed(name: &str) -> Result<(&'static str, &'static str, &'static [&'static str])> {
    let unknown = || SqlState::UNDEFINED_OBJECT.error(format!("unrecognized configuration parameter \"{name}\""));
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
