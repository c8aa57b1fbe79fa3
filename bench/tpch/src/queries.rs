//! Turns `tpchgen`'s query templates into single statements that PostgreSQL and its peers all accept.

use anyhow::{Context, Result};
use tpchgen::q_and_a::queries::query;

/// The parameters with which each query gives its official answer.
const VALIDATION: [&str; 22] = [
    "90",
    "15|BRASS|EUROPE",
    "BUILDING|1995-03-15",
    "1993-07-01",
    "ASIA|1994-01-01",
    "1994-01-01|0.06|24",
    "FRANCE|GERMANY",
    "BRAZIL|AMERICA|ECONOMY ANODIZED STEEL",
    "green",
    "1993-10-01",
    "GERMANY|0.0001",
    "MAIL|SHIP|1994-01-01",
    "special|requests",
    "1995-09-01",
    "1996-01-01",
    "Brand#45|MEDIUM POLISHED|49|14|23|45|19|3|36|9",
    "Brand#23|MED BOX",
    "300",
    "Brand#12|Brand#23|Brand#34|1|10|20",
    "forest|1994-01-01|CANADA",
    "SAUDI ARABIA",
    "13|31|23|29|30|18|17",
];

/// Query `number`, from 1 to 22, below a comment with its validation parameters.
pub fn text(number: i32) -> Result<String> {
    let template = query(number).with_context(|| format!("there is no query {number}"))?;
    let statements: Vec<_> = template.split_terminator(';').map(str::trim).collect();
    let statement = match statements[..] {
        [create_view, select, _drop_view] => {
            let (view, definition) = create_view.split_once(" as\n").context("the view has no definition")?;
            format!("{} as (\n{definition}\n)\n{select}", view.replace("create view", "with")).replace(":s", "")
        }
        _ => statements.concat().replace(" day (3)", " day"),
    };
    // The specification gives these limits in prose.
    let limit = match number {
        3 => "\nlimit 10",
        10 => "\nlimit 20",
        2 | 18 | 21 => "\nlimit 100",
        _ => "",
    };
    Ok(format!("-- {}\n{statement}{limit}\n", VALIDATION[number as usize - 1]))
}
