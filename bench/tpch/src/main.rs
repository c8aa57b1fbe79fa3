//! Writes what a TPC-H run needs, so that none of it is kept in the repository.
//!
//! ```text
//! FOLDER/lineitem.csv    each table, with a header, in the order of its key
//! FOLDER/queries/6.sql   each query, with its parameters as :1, :2 and their validation values in a comment
//! FOLDER/answers/6.txt   the official answers, at scale 1 only
//! ```

mod queries;

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use tpchgen::csv::*;
use tpchgen::generators::*;
use tpchgen::q_and_a::answers_sf1;

/// Writes TPC-H's tables, queries and answers.
#[derive(Parser)]
struct Arguments {
    /// The scale factor: 1 is six million line items.
    #[arg(long)]
    scale: f64,
    folder: PathBuf,
}

fn main() -> Result<()> {
    let Arguments { scale, folder } = Arguments::parse();
    ensure!(scale >= 0.01, "the scale must be at least 0.01: below it, TPC-H's rules repeat keys of partsupp");
    write_queries(scale, &folder)
        .and_then(|()| write_tables(scale, &folder))
        .with_context(|| format!("could not write in {}", folder.display()))
}

fn write_queries(scale: f64, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder.join("queries"))?;
    fs::create_dir_all(folder.join("answers"))?;
    for number in 1..=22 {
        fs::write(folder.join(format!("queries/{number}.sql")), queries::text(number)?)?;
        if let Some(answer) = answers_sf1::answer(number).filter(|_| scale == 1.0) {
            fs::write(folder.join(format!("answers/{number}.txt")), answer.trim_start())?;
        }
    }
    Ok(())
}

fn write_tables(scale: f64, folder: &Path) -> Result<()> {
    macro_rules! table {
        ($name:literal, $generator:ident, $csv:ident) => {
            write_csv(&folder.join($name), $csv::header(), $generator::new(scale, 1, 1).iter().map($csv::new))
        };
    }
    table!("region.csv", RegionGenerator, RegionCsv)?;
    table!("nation.csv", NationGenerator, NationCsv)?;
    table!("supplier.csv", SupplierGenerator, SupplierCsv)?;
    table!("customer.csv", CustomerGenerator, CustomerCsv)?;
    table!("part.csv", PartGenerator, PartCsv)?;
    table!("partsupp.csv", PartSuppGenerator, PartSuppCsv)?;
    table!("orders.csv", OrderGenerator, OrderCsv)?;
    table!("lineitem.csv", LineItemGenerator, LineItemCsv)
}

fn write_csv(path: &Path, header: &str, rows: impl Iterator<Item = impl Display>) -> Result<()> {
    let mut file = BufWriter::with_capacity(1 << 20, File::create(path)?);
    writeln!(file, "{header}")?;
    for row in rows {
        writeln!(file, "{row}")?;
    }
    Ok(file.flush()?)
}
