//! The functions whose value comes from the session. Each but `clock_timestamp` becomes a constant, and marks the statement as
//! holding for this scope alone.

use datafusion::common::ScalarValue;
use tricklehouse_types::{ArrayBuilder, Result, SqlState, SqlType, Value};

use super::Analyzer;
use super::typed::Typed;
use crate::compiled::evaluate_constant;
use crate::functions::cast::Coercion;
use crate::functions::time::MICROS_PER_DAY;
use crate::functions::time_build;

const VERSION: &str = concat!("PostgreSQL 18.0 (Tricklehouse ", env!("CARGO_PKG_VERSION"), ")");

impl Analyzer<'_> {
    pub(super) fn session_value(&mut self, name: &str) -> Result<Option<Typed>> {
        let now = self.scope.now_micros;
        let (value, sql_type) = match name {
            "version" => return Ok(Some(Typed::constant(VERSION.into(), SqlType::Text))),
            "current_database" | "current_catalog" => return Ok(Some(Typed::constant("main".into(), SqlType::Text))),
            "clock_timestamp" => return Ok(Some(Typed::call(time_build::clock(), Vec::new()))),
            "current_schema" => (self.scope.catalog.search_path().into_iter().next().into(), SqlType::Text),
            "now" | "current_timestamp" | "transaction_timestamp" => (Value::Int(now), SqlType::TimestampTz),
            "statement_timestamp" => (
                Value::Int(now.max(*self.planned_micros.get_or_insert_with(time_build::clock_micros))),
                SqlType::TimestampTz,
            ),
            "localtimestamp" => (Value::Int(self.zone.local(now)?), SqlType::Timestamp),
            "current_date" => (Value::Int(self.zone.local(now)?.div_euclid(MICROS_PER_DAY)), SqlType::Date),
            "localtime" => (Value::Int(self.zone.local(now)?.rem_euclid(MICROS_PER_DAY)), SqlType::Time),
            "pg_backend_pid" => (Value::Int(self.scope.catalog.session().into()), SqlType::Integer),
            // Taking such a lock is refused, so there is none to release.
            "pg_advisory_unlock_all" => ("".into(), SqlType::Text),
            "current_commit" => (Value::Int(self.scope.commit as i64), SqlType::BigInt),
            "session_user" if let Some(user) = self.scope.catalog.setting("session_authorization") => {
                (user.into(), SqlType::Text)
            }
            "current_user" | "session_user" | "current_role" | "user" => {
                (self.scope.user.as_ref().into(), SqlType::Text)
            }
            _ => return Ok(None),
        };
        self.reads_scope = true;
        Ok(Some(Typed::constant(value, sql_type)))
    }

    pub(super) fn current_setting(&mut self, arguments: Vec<Typed>) -> Result<Option<Typed>> {
        let types = [SqlType::Text, SqlType::Boolean];
        let Some(arguments) = self.constants("current_setting", arguments, &types)? else { return Ok(None) };
        let value = match arguments.as_slice() {
            [ScalarValue::Utf8View(Some(name)), missing_ok @ ..] if !missing_ok.iter().any(ScalarValue::is_null) => {
                let value = self.scope.catalog.setting(&name.to_ascii_lowercase());
                if value.is_none() && missing_ok != [ScalarValue::from(true)] {
                    let message = format!("unrecognized configuration parameter \"{name}\"");
                    return Err(SqlState::UNDEFINED_OBJECT.error(message));
                }
                value
            }
            _ => None,
        };
        Ok(Some(Typed::constant(value.into(), SqlType::Text)))
    }

    pub(super) fn current_schemas(&mut self, arguments: Vec<Typed>) -> Result<Option<Typed>> {
        const IMPLICIT: &str = "pg_catalog";
        let Some(arguments) = self.constants("current_schemas", arguments, &[SqlType::Boolean])? else {
            return Ok(None);
        };
        let [ScalarValue::Boolean(Some(with_implicit))] = arguments[..] else {
            return Ok(Some(Typed::constant(Value::Null, SqlType::TEXT_ARRAY)));
        };
        let (path, mut names) = (self.scope.catalog.search_path(), ArrayBuilder::new(SqlType::Text));
        if with_implicit && !path.iter().any(|schema| schema == IMPLICIT) {
            names.push(&IMPLICIT.into());
        }
        path.iter().for_each(|schema| names.push(&schema.as_str().into()));
        Ok(Some(Typed::constant(names.finish_flat()?, SqlType::TEXT_ARRAY)))
    }

    /// The values of a function's arguments; `None` if they are not of these types.
    fn constants(&mut self, name: &str, arguments: Vec<Typed>, types: &[SqlType]) -> Result<Option<Vec<ScalarValue>>> {
        self.reads_scope = true;
        let constant = |(argument, to): (Typed, &SqlType)| {
            self.try_coerce(argument, *to, Coercion::Implicit)?.map(|expr| evaluate_constant(name, &expr)).transpose()
        };
        arguments.into_iter().zip(types).map(constant).collect()
    }
}
