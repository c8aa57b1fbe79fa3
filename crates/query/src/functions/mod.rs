//! The functions and operators, by family. Each family lists its overloads under PostgreSQL's names and
//! signatures; adding a function is adding a line to a list.
//!
//! - A function that is not listed does not exist, even if DataFusion has one of that name.
//! - A function's result has exactly the Arrow type of its [`SqlType`].

pub mod aggregate;
pub mod arithmetic;
pub mod array_build;
pub mod array_read;
pub mod array_search;
pub mod calendar;
pub mod cast;
pub mod decimal;
pub mod extreme;
pub mod float;
pub mod float_sum;
pub mod fold;
pub mod frame;
pub mod gathered;
pub mod json;
pub mod kernel;
pub mod math;
pub mod order;
pub mod regexp;
pub mod series;
pub mod stock;
pub mod sum;
pub mod template;
pub mod text;
pub mod time;
pub mod time_build;

use datafusion::logical_expr::Expr;
use tricklehouse_types::{Result, SqlType, Zone};

use self::cast::{Coercion, rank};
use self::kernel::{Body, CellFunction, Kernel};

const FAMILIES: &[&[Overload]] = &[
    math::OVERLOADS,
    text::OVERLOADS,
    regexp::OVERLOADS,
    time::OVERLOADS,
    time_build::OVERLOADS,
    calendar::OVERLOADS,
    template::OVERLOADS,
    json::OVERLOADS,
];

/// PostgreSQL's everyday functions that we lack. They are refused as such, and not as misspelt.
pub const LACKING: &str = "format width_bucket percentile_disc mode unnest \
    string_to_array regexp_match regexp_matches regexp_substr \
    regexp_split_to_array regexp_split_to_table quote_ident quote_literal \
    set_config nextval pg_sleep to_json to_jsonb json_agg jsonb_agg json_build_object jsonb_build_object \
    json_build_array jsonb_build_array json_object_agg jsonb_object_agg row_to_json array_to_json json_each jsonb_each \
    json_each_text jsonb_each_text json_array_elements jsonb_array_elements json_array_elements_text \
    jsonb_array_elements_text json_object_keys jsonb_object_keys json_extract_path jsonb_extract_path \
    json_extract_path_text jsonb_extract_path_text jsonb_set jsonb_insert jsonb_pretty jsonb_strip_nulls \
    jsonb_path_query jsonb_path_query_first jsonb_path_exists array_append array_prepend array_cat array_remove \
    array_replace array_position array_positions array_dims array_fill generate_subscripts";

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
        let casts = |overload: &Self| {
            let mut typed = given.iter().zip(overload.arguments).filter_map(|(given, taken)| Some(((*given)?, *taken)));
            typed.try_fold(0, |casts, (given, taken)| {
                Coercion::Implicit.allows(given, taken).then(|| casts + usize::from(rank(given) != rank(taken)))
            })
        };
        let named = overloads.filter(|overload| overload.name == name && overload.arguments.len() == given.len());
        let (_, best) =
            named.filter_map(|overload| Some((casts(overload)?, overload))).min_by_key(|(casts, _)| *casts)?;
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

/// The one name of a function that has several.
pub fn usual_name(name: &str) -> &str {
    match name {
        "ceiling" => "ceil",
        "pow" => "power",
        "log10" => "log",
        "char_length" | "character_length" => "length",
        "substring" => "substr",
        "every" => "bool_and",
        "stddev_samp" => "stddev",
        "variance" => "var_samp",
        _ => name,
    }
}
