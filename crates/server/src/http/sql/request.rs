//! The body `{"sql": "…", "params": […]}`.
//!
//! A parameter is never put into the statement's text, and a number is never read through a float unless it is one.

use std::borrow::Cow;

use tricklehouse_connect::array_literal;
use tricklehouse_types::{Json, JsonKind, Result, SqlError, SqlState, SqlType, utf8};
use tricklehouse_warehouse::{Encoded, Outcome, Session, Statement, Then};

pub(super) struct Request<'a> {
    pub sql: Cow<'a, str>,
    parameters: Vec<Json<'a>>,
    declared: Vec<Option<SqlType>>,
}

impl<'a> Request<'a> {
    pub fn parse(body: &'a [u8]) -> Result<Self> {
        let text = utf8(body).map_err(|_| malformed("it is not UTF-8 text"))?.trim_start_matches('\u{feff}');
        let invalid =
            |error: SqlError| malformed("it is not JSON").with_detail(error.detail().unwrap_or(error.message()));
        SqlType::Json.parse_text(text).map_err(invalid)?;
        let (mut sql, mut parameters) = (None, None);
        for (key, value) in Json::new(text).members() {
            match (&*key.unquoted()?, value.kind()) {
                ("sql", JsonKind::String) if sql.is_none() => sql = Some(value.unquoted()?),
                ("params", JsonKind::Array | JsonKind::Null) if parameters.is_none() => {
                    parameters = Some(value.elements().take(MAX_PARAMETERS + 1).collect::<Vec<_>>());
                }
                (key @ ("sql" | "params"), _) => {
                    return Err(malformed(format!("\"{key}\" is repeated or of the wrong type")));
                }
                (key, _) => return Err(malformed(format!("the key \"{key}\" is unknown"))),
            }
        }
        let (sql, parameters) = (sql.ok_or_else(|| malformed("it has no \"sql\""))?, parameters.unwrap_or_default());
        match parameters.len() {
            count if count > MAX_PARAMETERS => {
                let error =
                    SqlState::PROGRAM_LIMIT_EXCEEDED.error(format!("there are over {MAX_PARAMETERS} parameters"));
                Err(error.with_hint("Pass a list as one array, or POST rows to /v1/tables/{name}."))
            }
            count @ 1.. if !sql.contains(&format!("${count}")) => {
                Err(SqlState::PROTOCOL_VIOLATION
                    .error(format!("\"params\" has a value for ${count}, which is not used")))
            }
            _ => Ok(Self { sql, declared: parameters.iter().map(|value| own_type(*value)).collect(), parameters }),
        }
    }

    pub async fn run(&self, session: &mut Session, statement: Statement, then: Then) -> Result<Outcome> {
        if self.parameters.is_empty() {
            return session.run_statement(statement, then).await;
        }
        let prepared = session.prepare(statement, &self.declared).await?;
        if prepared.parameters().len() > self.parameters.len() {
            let message = format!("\"params\" has no value for ${}", prepared.parameters().len());
            return Err(SqlState::UNDEFINED_PARAMETER.error(message));
        }
        let texts = self.parameters.iter().zip(prepared.parameters()).map(|(value, sql_type)| spell(*value, *sql_type));
        let texts = texts.collect::<Result<Vec<_>>>()?;
        let encoded =
            texts.iter().map(|text| text.as_ref().map_or(Encoded::Null, |text| Encoded::Text(text.as_bytes())));
        session.run_encoded(&prepared, &encoded.collect::<Vec<_>>(), then).await
    }
}

/// As in PostgreSQL's protocol.
const MAX_PARAMETERS: usize = u16::MAX as usize;

fn malformed(why: impl std::fmt::Display) -> SqlError {
    let error = SqlState::PROTOCOL_VIOLATION.error(format!("invalid request body: {why}"));
    error.with_hint(r#"Send an object such as {"sql": "SELECT $1", "params": [7]}."#)
}

/// `None` leaves the type to the statement, as a quoted literal does.
fn own_type(value: Json<'_>) -> Option<SqlType> {
    let text = value.as_str();
    match value.kind() {
        JsonKind::Boolean => Some(SqlType::Boolean),
        JsonKind::Number if text.parse::<i32>().is_ok() => Some(SqlType::Integer),
        JsonKind::Number if text.parse::<i64>().is_ok() => Some(SqlType::BigInt),
        JsonKind::Number if text.contains(['e', 'E']) => Some(SqlType::Double),
        JsonKind::Number => Some(SqlType::Numeric),
        JsonKind::Null | JsonKind::String | JsonKind::Array | JsonKind::Object => None,
    }
}

/// In the text form of `sql_type`. `None` is NULL.
fn spell(value: Json<'_>, sql_type: SqlType) -> Result<Option<Cow<'_, str>>> {
    match (value.kind(), sql_type.element()) {
        (JsonKind::Null, _) => Ok(None),
        (JsonKind::Array, Some(element)) => Ok(Some(array_literal(value, element)?.into())),
        _ => value.unquoted().map(Some),
    }
}
