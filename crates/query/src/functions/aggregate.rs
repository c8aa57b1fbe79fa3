//! The aggregates that have fixed signatures. The analyzer gives sums, averages and percentiles functions of
//! our own; the others are DataFusion's.

use tricklehouse_types::SqlType::{self, BigInt, Boolean, Double, Integer, SmallInt, Text};

use super::{Overload, stock};

const OVERLOADS: &[Overload] = &[
    stock("sum", &[Double], Double),
    stock("avg", &[Double], Double),
    stock("bool_and", &[Boolean], Boolean),
    stock("bool_or", &[Boolean], Boolean),
    stock("bit_and", &[SmallInt], SmallInt),
    stock("bit_and", &[Integer], Integer),
    stock("bit_and", &[BigInt], BigInt),
    stock("bit_or", &[SmallInt], SmallInt),
    stock("bit_or", &[Integer], Integer),
    stock("bit_or", &[BigInt], BigInt),
    stock("bit_xor", &[SmallInt], SmallInt),
    stock("bit_xor", &[Integer], Integer),
    stock("bit_xor", &[BigInt], BigInt),
    stock("string_agg", &[Text, Text], Text),
    stock("stddev", &[Double], Double),
    stock("stddev_pop", &[Double], Double),
    stock("var_samp", &[Double], Double),
    stock("var_pop", &[Double], Double),
    stock("corr", &[Double, Double], Double),
    stock("covar_samp", &[Double, Double], Double),
    stock("covar_pop", &[Double, Double], Double),
    stock("regr_avgx", &[Double, Double], Double),
    stock("regr_avgy", &[Double, Double], Double),
    stock("regr_count", &[Double, Double], BigInt),
    stock("regr_intercept", &[Double, Double], Double),
    stock("regr_r2", &[Double, Double], Double),
    stock("regr_slope", &[Double, Double], Double),
    stock("regr_sxx", &[Double, Double], Double),
    stock("regr_sxy", &[Double, Double], Double),
    stock("regr_syy", &[Double, Double], Double),
    // The value of WITHIN GROUP, then the fraction.
    stock("percentile_cont", &[Double, Double], Double),
];

/// The aggregates that take a value of any type, which the analyzer types itself.
const GENERIC: &[&str] = &[
    "count",
    "min",
    "max",
    "any_value",
    "array_agg",
    "grouping",
    "json_agg",
    "jsonb_agg",
    "json_object_agg",
    "jsonb_object_agg",
];

/// Those that take `WITHIN GROUP`.
pub const ORDERED_SET: [&str; 3] = ["mode", "percentile_cont", "percentile_disc"];

pub fn exists(name: &str) -> bool {
    GENERIC.contains(&name) || ORDERED_SET.contains(&name) || OVERLOADS.iter().any(|overload| overload.name == name)
}

pub fn overload(name: &str, given: &[Option<SqlType>]) -> Option<&'static Overload> {
    Overload::best(OVERLOADS.iter(), name, given)
}
