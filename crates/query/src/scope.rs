//! What a statement is planned against: its tables, its moment, its parameters and the columns it fills.

use std::sync::Arc;

use datafusion::catalog::TableProvider;
use datafusion::common::ScalarValue;
use datafusion::sql::sqlparser::ast;
use datafusion::sql::sqlparser::tokenizer::Span;
use tricklehouse_types::{Result, SqlError, SqlType, Value, Zone};

pub const DEFAULT_SCHEMA: &str = "public";

/// All that a statement can learn from its session.
#[derive(Clone)]
pub struct Scope {
    pub catalog: Arc<dyn Catalog>,
    /// When the transaction began, for `now()`.
    pub now_micros: i64,
    /// For `current_commit()`.
    pub commit: u64,
    /// For `current_user`.
    pub user: Arc<str>,
}

/// The tables of one snapshot. A name reaches nothing but what this gives for it.
pub trait Catalog: Send + Sync {
    /// The table of this name, or the error 42P01.
    fn table(&self, schema: Option<&str>, name: &str) -> Result<Arc<dyn TableProvider>>;

    /// The view of this name. It is asked for before the table.
    fn view(&self, _schema: Option<&str>, _name: &str) -> Result<Option<View>> {
        Ok(None)
    }

    /// The columns of that table or view that may not be read, each with the error for trying.
    fn hidden_columns(&self, _schema: Option<&str>, _name: &str) -> Result<Vec<(String, SqlError)>> {
        Ok(Vec::new())
    }

    /// For `current_setting`. The name is in lower case.
    fn setting(&self, _name: &str) -> Option<String> {
        None
    }

    /// For `pg_backend_pid`.
    fn session(&self) -> i32 {
        0
    }

    /// The session's time zone. What is planned or compiled holds only for this one.
    fn zone(&self) -> Zone {
        Zone::UTC
    }

    /// Is told of each constant whose value may have come from the zone or the clock, as those of `'2027-01-02'` and
    /// `'today'` do, with its place in the text.
    fn note_moment(&self, _place: Span, _value: &Value<'_>, _sql_type: SqlType) {}

    /// The schemas that exist of those in which a bare name is looked for.
    fn search_path(&self) -> Vec<String> {
        vec![DEFAULT_SCHEMA.to_owned()]
    }

    /// The schema of a table that was found under `written`.
    fn schema_of(&self, written: Option<&str>, _table: &str) -> String {
        written.unwrap_or(DEFAULT_SCHEMA).into()
    }

    /// The signatures of a function that looks into the catalog. It comes before a built-in one of the same name.
    fn functions(&self, _name: &str) -> Result<Vec<Function>> {
        Ok(Vec::new())
    }

    /// The rows of a function in `FROM`; `None` leaves the name to the built-in ones.
    ///
    /// Each argument has the Arrow type of its [`SqlType`]: `'t'` is a `Utf8View`, and `41` an `Int32`.
    /// While a statement is only described, a parameter is a NULL.
    fn table_function(
        &self,
        name: &str,
        arguments: &[ScalarValue],
        named: &[NamedArgument],
    ) -> Result<Option<Arc<dyn TableProvider>>>;
}

/// One signature of a function of the catalog. Within a statement, the same arguments give the same result.
pub struct Function {
    pub name: &'static str,
    pub arguments: Vec<SqlType>,
    pub result: SqlType,
    /// Otherwise a NULL gives NULL without a call.
    pub takes_nulls: bool,
    pub body: Arc<FunctionBody>,
}

pub type FunctionBody = dyn Fn(&[Value<'_>]) -> Result<Value<'static>> + Send + Sync;

/// `name => value` or `name => (a, b)`, after a function's other arguments.
pub struct NamedArgument {
    pub name: String,
    pub values: Vec<ScalarValue>,
}

/// A stored query, which is read as a subquery that sees nothing of the statement around it.
pub struct View {
    pub query: ast::Query,
    /// The names of its first columns. The others keep the query's.
    pub columns: Vec<String>,
    /// What the names in the query mean.
    pub catalog: Arc<dyn Catalog>,
}

/// What is known of `$1`, `$2` and so on.
#[derive(Clone, Copy)]
pub enum Parameters<'a> {
    /// The statement is only described. A type that is left out follows from the parameter's use.
    Declared(&'a [Option<SqlType>]),
    Bound(&'a [SqlType], &'a [Value<'a>]),
}

/// The column that an output is stored in. The output gets the column's type by an assignment cast.
#[derive(Clone, Debug)]
pub struct Target {
    pub column: String,
    pub sql_type: SqlType,
}

/// A row that compiled expressions read, such as `excluded`.
#[derive(Clone, Debug)]
pub struct Input {
    pub qualifier: String,
    pub columns: Vec<(String, SqlType)>,
}
