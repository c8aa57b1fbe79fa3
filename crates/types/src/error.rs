//! The error that users see. Its state tells a program what to do; its text tells a person.

use std::fmt;

/// The result of anything that a user asked for.
pub type Result<T, E = SqlError> = std::result::Result<T, E>;

/// One of PostgreSQL's five-character error codes.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct SqlState(&'static str);

impl SqlState {
    pub const WARNING: Self = Self("01000");
    pub const PRIVILEGE_NOT_REVOKED: Self = Self("01006");
    pub const PRIVILEGE_NOT_GRANTED: Self = Self("01007");
    pub const SUCCESSFUL_COMPLETION: Self = Self("00000");
    /// Ours: a notice that takes the place of the last one like it.
    pub const PROGRESS: Self = Self("00P01");
    pub const CONNECTION_FAILURE: Self = Self("08006");
    pub const TRANSACTION_RESOLUTION_UNKNOWN: Self = Self("08007");
    pub const PROTOCOL_VIOLATION: Self = Self("08P01");
    pub const FEATURE_NOT_SUPPORTED: Self = Self("0A000");
    pub const INVALID_GRANT_OPERATION: Self = Self("0LP01");
    pub const CARDINALITY_VIOLATION: Self = Self("21000");
    pub const DATA_EXCEPTION: Self = Self("22000");
    pub const STRING_DATA_RIGHT_TRUNCATION: Self = Self("22001");
    pub const NUMERIC_VALUE_OUT_OF_RANGE: Self = Self("22003");
    pub const NULL_VALUE_NOT_ALLOWED: Self = Self("22004");
    pub const INVALID_DATETIME_FORMAT: Self = Self("22007");
    pub const DATETIME_FIELD_OVERFLOW: Self = Self("22008");
    pub const SUBSTRING_ERROR: Self = Self("22011");
    pub const INVALID_TIME_ZONE_DISPLACEMENT: Self = Self("22009");
    pub const DIVISION_BY_ZERO: Self = Self("22012");
    pub const INVALID_PRECEDING_OR_FOLLOWING_SIZE: Self = Self("22013");
    pub const INVALID_ARGUMENT_FOR_NTILE: Self = Self("22014");
    pub const INTERVAL_FIELD_OVERFLOW: Self = Self("22015");
    pub const INVALID_ARGUMENT_FOR_NTH_VALUE: Self = Self("22016");
    pub const INVALID_ARGUMENT_FOR_WIDTH_BUCKET: Self = Self("2201G");
    pub const INVALID_ESCAPE_SEQUENCE: Self = Self("22025");
    pub const INVALID_USE_OF_ESCAPE_CHARACTER: Self = Self("2200C");
    pub const INVALID_REGULAR_EXPRESSION: Self = Self("2201B");
    pub const INVALID_ARGUMENT_FOR_LOGARITHM: Self = Self("2201E");
    pub const INVALID_ARGUMENT_FOR_POWER: Self = Self("2201F");
    pub const ARRAY_SUBSCRIPT_ERROR: Self = Self("2202E");
    pub const INVALID_ROW_COUNT_IN_LIMIT: Self = Self("2201W");
    pub const INVALID_ROW_COUNT_IN_OFFSET: Self = Self("2201X");
    pub const INVALID_TABLESAMPLE_ARGUMENT: Self = Self("2202H");
    pub const CHARACTER_NOT_IN_REPERTOIRE: Self = Self("22021");
    pub const INVALID_PARAMETER_VALUE: Self = Self("22023");
    pub const INVALID_TEXT_REPRESENTATION: Self = Self("22P02");
    pub const INVALID_BINARY_REPRESENTATION: Self = Self("22P03");
    pub const BAD_COPY_FILE_FORMAT: Self = Self("22P04");
    pub const UNTRANSLATABLE_CHARACTER: Self = Self("22P05");
    pub const NOT_NULL_VIOLATION: Self = Self("23502");
    pub const CHECK_VIOLATION: Self = Self("23514");
    pub const UNIQUE_VIOLATION: Self = Self("23505");
    pub const ACTIVE_SQL_TRANSACTION: Self = Self("25001");
    pub const READ_ONLY_SQL_TRANSACTION: Self = Self("25006");
    pub const NO_ACTIVE_SQL_TRANSACTION: Self = Self("25P01");
    pub const IN_FAILED_SQL_TRANSACTION: Self = Self("25P02");
    pub const IDLE_IN_TRANSACTION_SESSION_TIMEOUT: Self = Self("25P03");
    pub const INVALID_SQL_STATEMENT_NAME: Self = Self("26000");
    pub const INVALID_AUTHORIZATION_SPECIFICATION: Self = Self("28000");
    pub const INVALID_PASSWORD: Self = Self("28P01");
    pub const DEPENDENT_OBJECTS_STILL_EXIST: Self = Self("2BP01");
    pub const INVALID_CURSOR_NAME: Self = Self("34000");
    pub const INVALID_SAVEPOINT_SPECIFICATION: Self = Self("3B001");
    pub const INVALID_CATALOG_NAME: Self = Self("3D000");
    pub const INVALID_SCHEMA_NAME: Self = Self("3F000");
    pub const SERIALIZATION_FAILURE: Self = Self("40001");
    pub const INSUFFICIENT_PRIVILEGE: Self = Self("42501");
    pub const SYNTAX_ERROR: Self = Self("42601");
    pub const INVALID_NAME: Self = Self("42602");
    pub const DUPLICATE_COLUMN: Self = Self("42701");
    pub const AMBIGUOUS_COLUMN: Self = Self("42702");
    pub const UNDEFINED_COLUMN: Self = Self("42703");
    pub const UNDEFINED_OBJECT: Self = Self("42704");
    pub const DUPLICATE_OBJECT: Self = Self("42710");
    pub const DUPLICATE_ALIAS: Self = Self("42712");
    pub const GROUPING_ERROR: Self = Self("42803");
    pub const DATATYPE_MISMATCH: Self = Self("42804");
    pub const WRONG_OBJECT_TYPE: Self = Self("42809");
    pub const CANNOT_COERCE: Self = Self("42846");
    pub const UNDEFINED_FUNCTION: Self = Self("42883");
    pub const RESERVED_NAME: Self = Self("42939");
    pub const UNDEFINED_TABLE: Self = Self("42P01");
    pub const UNDEFINED_PARAMETER: Self = Self("42P02");
    pub const DUPLICATE_CURSOR: Self = Self("42P03");
    pub const DUPLICATE_PREPARED_STATEMENT: Self = Self("42P05");
    pub const DUPLICATE_SCHEMA: Self = Self("42P06");
    pub const INVALID_OBJECT_DEFINITION: Self = Self("42P17");
    pub const INVALID_FOREIGN_KEY: Self = Self("42830");
    pub const GENERATED_ALWAYS: Self = Self("428C9");
    pub const SEQUENCE_GENERATOR_LIMIT_EXCEEDED: Self = Self("2200H");
    pub const DUPLICATE_TABLE: Self = Self("42P07");
    pub const INVALID_COLUMN_REFERENCE: Self = Self("42P10");
    pub const INVALID_TABLE_DEFINITION: Self = Self("42P16");
    pub const INDETERMINATE_DATATYPE: Self = Self("42P18");
    pub const INVALID_RECURSION: Self = Self("42P19");
    pub const WINDOWING_ERROR: Self = Self("42P20");
    pub const DISK_FULL: Self = Self("53100");
    pub const OUT_OF_MEMORY: Self = Self("53200");
    pub const TOO_MANY_CONNECTIONS: Self = Self("53300");
    pub const CONFIGURATION_LIMIT_EXCEEDED: Self = Self("53400");
    pub const PROGRAM_LIMIT_EXCEEDED: Self = Self("54000");
    pub const STATEMENT_TOO_COMPLEX: Self = Self("54001");
    pub const TOO_MANY_COLUMNS: Self = Self("54011");
    pub const OBJECT_NOT_IN_PREREQUISITE_STATE: Self = Self("55000");
    pub const OBJECT_IN_USE: Self = Self("55006");
    pub const CANT_CHANGE_RUNTIME_PARAM: Self = Self("55P02");
    pub const LOCK_NOT_AVAILABLE: Self = Self("55P03");
    pub const QUERY_CANCELED: Self = Self("57014");
    pub const ADMIN_SHUTDOWN: Self = Self("57P01");
    pub const IO_ERROR: Self = Self("58030");
    pub const UNDEFINED_FILE: Self = Self("58P01");
    pub const SNAPSHOT_TOO_OLD: Self = Self("72000");
    /// Another system failed, in a way that has no state of its own here.
    pub const FOREIGN_ERROR: Self = Self("HV000");
    pub const INTERNAL_ERROR: Self = Self("XX000");
    pub const DATA_CORRUPTED: Self = Self("XX001");

    /// The code as it goes on the wire, such as `23505`.
    pub fn code(self) -> &'static str {
        self.0
    }

    /// Whether a notice in this state is a warning, rather than a plain notice.
    pub fn is_warning(self) -> bool {
        ["01", "25"].iter().any(|class| self.0.starts_with(class))
    }

    /// Whether the same thing may well succeed a little later, with nobody doing anything about it.
    pub fn is_transient(self) -> bool {
        [Self::CONNECTION_FAILURE, Self::SERIALIZATION_FAILURE, Self::OBJECT_IN_USE, Self::LOCK_NOT_AVAILABLE]
            .contains(&self)
            || self.0.starts_with("53")
    }

    /// An error in this state.
    pub fn error(self, message: impl Into<String>) -> SqlError {
        SqlError(Box::new(Fields { state: self, message: message.into(), detail: None, hint: None, context: None }))
    }
}

/// An error or a notice, with the fields of PostgreSQL's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SqlError(Box<Fields>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Fields {
    state: SqlState,
    message: String,
    detail: Option<String>,
    hint: Option<String>,
    context: Option<String>,
}

impl SqlError {
    /// Refuses something by name: "`what` is not supported".
    pub fn unsupported(what: impl fmt::Display) -> Self {
        SqlState::FEATURE_NOT_SUPPORTED.error(format!("{what} is not supported"))
    }

    /// A broken invariant: a fault of ours, not of the input.
    pub fn internal(what: impl fmt::Display) -> Self {
        SqlState::INTERNAL_ERROR.error(format!("internal error: {what}"))
    }

    /// Adds the facts, such as the key that was repeated.
    pub fn with_detail(mut self, detail: impl Into<String>) -> Self {
        self.0.detail = Some(detail.into());
        self
    }

    pub fn without_detail(mut self) -> Self {
        self.0.detail = None;
        self
    }

    /// Adds the next step.
    pub fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    /// Adds the place, such as a file's line and column.
    pub fn with_context(mut self, context: impl Into<String>) -> Self {
        self.0.context = Some(context.into());
        self
    }

    pub fn map_message(mut self, reword: impl FnOnce(&str) -> String) -> Self {
        self.0.message = reword(&self.0.message);
        self
    }

    pub fn state(&self) -> SqlState {
        self.0.state
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn detail(&self) -> Option<&str> {
        self.0.detail.as_deref()
    }

    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }

    pub fn context(&self) -> Option<&str> {
        self.0.context.as_deref()
    }
}

impl fmt::Display for SqlError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())?;
        let extras = [("DETAIL", self.detail()), ("HINT", self.hint()), ("CONTEXT", self.context())];
        for (label, text) in extras {
            if let Some(text) = text {
                write!(f, "\n{label}:  {text}")?;
            }
        }
        Ok(())
    }
}

impl std::error::Error for SqlError {}
