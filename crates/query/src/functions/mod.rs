//! The functions and operators, by family. Each family lists its overloads under PostgreSQL's names and
//! signatures; adding a function is adding a line to a list.
//!
//! - A function that is not listed does not exist, even if DataFusion has one of that name.
//! - A function's result has exactly the Arrow type of its [`SqlType`].

pub mod aggregate;
pub mod arithmetic;
pub mod array_build;
pub mod array_edit;
pub mod array_read;
pub mod array_search;
pub mod bytes;
pub mod calendar;
pub mod cast;
pub mod concat;
pub mod decimal;
pub mod extreme;
pub mod float;
pub mod float_sum;
pub mod fold;
pub mod frame;
pub mod gathered;
pub mod json;
pub mod json_build;
pub mod json_edit;
pub mod kernel;
pub mod math;
pub mod order;
pub mod precise;
pub mod quote;
pub mod ranked;
pub mod regexp;
mod regexp_search;
pub mod regexp_spelling;
pub mod sets;
mod span;
pub mod stock;
pub mod sum;
pub mod template;
pub mod text;
pub mod time;
pub mod time_build;

use datafusion::logical_expr::Expr;
use tricklehouse_types::{Result, SqlType, Value, Zone};

use self::cast::{Coercion, rank};
use self::kernel::{Body, CellFunction, Kernel, Row};

const FAMILIES: &[&[Overload]] = &[
    math::OVERLOADS,
    text::OVERLOADS,
    bytes::OVERLOADS,
    regexp::OVERLOADS,
    time::OVERLOADS,
    time_build::OVERLOADS,
    calendar::OVERLOADS,
    template::OVERLOADS,
    json::OVERLOADS,
    json_edit::OVERLOADS,
    precise::OVERLOADS,
    quote::OVERLOADS,
];

/// PostgreSQL's everyday functions that we lack. They are refused as such, and not as misspelt.
pub const LACKING: &str = "set_config nextval setval currval lastval row \
    txid_current txid_current_snapshot pg_current_xact_id pg_current_wal_lsn hashtext hashtextextended \
    pg_advisory_lock pg_advisory_xact_lock pg_try_advisory_lock pg_try_advisory_xact_lock pg_advisory_unlock \
    pg_cancel_backend pg_terminate_backend pg_notify \
    jsonb_path_query jsonb_path_query_array jsonb_path_query_first jsonb_path_exists jsonb_path_match \
    json_populate_record jsonb_populate_record json_populate_recordset jsonb_populate_recordset \
    to_tsvector to_tsquery plainto_tsquery current_time timeofday setseed normalize \
    json_object jsonb_object jsonb_set_lax array_shuffle array_sample uuidv7 random_normal unistr casefold \
    sind cosd tand asind acosd atand atan2d asinh acosh atanh erf daterange tsrange tstzrange int4range int8range numrange";

/// One signature of a function.
pub struct Overload {
    pub name: &'static str,
    pub arguments: &'static [SqlType],
    pub result: SqlType,
    /// `None` for DataFusion's function of the same name.
    body: Option<Body>,
}

const fn own(name: &'static str, arguments: &'static [SqlType], result: SqlType, function: CellFunction) -> Overload {
    Overload { name, arguments, result, body: Some(Body::Cells(function)) }
}

/// A function that is also called with NULLs.
const fn lenient(
    name: &'static str,
    arguments: &'static [SqlType],
    result: SqlType,
    function: CellFunction,
) -> Overload {
    Overload { name, arguments, result, body: Some(Body::CellsWithNulls(function)) }
}

const fn stock(name: &'static str, arguments: &'static [SqlType], result: SqlType) -> Overload {
    Overload { name, arguments, result, body: None }
}

impl Overload {
    /// The scalar function that takes `given`, where `None` is a constant that has no type yet.
    pub fn scalar(name: &str, given: &[Option<SqlType>]) -> Option<&'static Self> {
        Self::best(FAMILIES.iter().copied().flatten(), name, given)
    }

    /// Of those that take `given`, the one with the fewest casts; of several such, the first.
    fn best<'a>(overloads: impl Iterator<Item = &'a Self>, name: &str, given: &[Option<SqlType>]) -> Option<&'a Self> {
        let named = overloads.filter(|overload| overload.name == name);
        let fitting = named.filter_map(|overload| Some((casts_needed(given, overload.arguments)?, overload)));
        let (_, best) = fitting.min_by_key(|(casts, _)| *casts)?;
        Some(best)
    }

    /// The call, of arguments that have this overload's types.
    pub fn call(&self, arguments: Vec<Expr>, zone: Zone) -> Result<Expr> {
        match self.body {
            Some(body) => {
                Ok(Kernel::new(self.name, self.arguments.into(), self.result, body).in_zone(zone).call(arguments))
            }
            None => stock::call(self.name, arguments, self.arguments, self.result),
        }
    }
}

/// How many of the arguments `given` need a cast to be those `taken`; `None` if they cannot be.
pub fn casts_needed(given: &[Option<SqlType>], taken: &[SqlType]) -> Option<usize> {
    let mut typed = given.iter().zip(taken).filter_map(|(given, taken)| Some(((*given)?, *taken)));
    typed.try_fold((given.len() == taken.len()).then_some(0)?, |casts, (given, taken)| {
        Coercion::Implicit.allows(given, taken).then(|| casts + usize::from(rank(given) != rank(taken)))
    })
}

/// The function `name`, if it takes values of any type, and so many of them.
pub fn of_any_type(name: &str, types: Vec<SqlType>) -> Option<Kernel> {
    use Body::{Cells, CellsWithNulls};
    let (name, result, body) = match (name, types.as_slice()) {
        ("format", [first, ..]) if cast::is_text(*first) => ("format", SqlType::Text, CellsWithNulls(quote::format)),
        ("quote_literal", [_]) => ("quote_literal", SqlType::Text, Cells(quote::literal)),
        ("quote_nullable", [_]) => ("quote_nullable", SqlType::Text, CellsWithNulls(quote::literal)),
        ("num_nulls", [_, ..]) => ("num_nulls", SqlType::Integer, CellsWithNulls(|row| count(row, true))),
        ("num_nonnulls", [_, ..]) => ("num_nonnulls", SqlType::Integer, CellsWithNulls(|row| count(row, false))),
        _ => return json_build::function(name, types),
    };
    Some(Kernel::new(name, types, result, body))
}

fn count(row: &Row<'_>, nulls: bool) -> Result<Value<'static>> {
    Ok(Value::Int(row.cells.iter().filter(|cell| cell.is_null() == nulls).count() as i64))
}

/// The one name of a function that has several.
pub fn usual_name(name: &str) -> &str {
    match name {
        "ceiling" => "ceil",
        "pow" => "power",
        "log10" => "log",
        "char_length" | "character_length" => "length",
        "substring" => "substr",
        "jsonb_exists" => "?",
        "jsonb_exists_any" => "?|",
        "jsonb_exists_all" => "?&",
        "uuidv4" => "gen_random_uuid",
        "every" => "bool_and",
        "stddev_samp" => "stddev",
        "variance" => "var_samp",
        _ => name,
    }
}
