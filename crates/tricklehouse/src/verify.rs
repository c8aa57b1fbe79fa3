//! `tricklehouse verify`: the same findings from the files themselves, or from the server that holds them.

use std::io::{self, Write};

use anyhow::{Result, bail, ensure};
use tricklehouse_warehouse::{Verification, Warehouse};

use crate::arguments::Target;
use crate::client::{Client, Endpoint};
use crate::folder::{self, Access};

pub async fn run(target: Target) -> Result<()> {
    let access = match &target.data {
        Some(data) => folder::reach(data, || Warehouse::verify(data)).await?,
        None => Access::Through(Client::connect(Endpoint::url(&target.url.unwrap_or_default())?).await?),
    };
    let Verification { problems, notes, summary } = match access {
        Access::Direct(verification) => verification,
        Access::Through(client) => ask(client).await?,
    };
    let mut out = io::stdout().lock();
    problems.iter().try_for_each(|problem| writeln!(out, "problem: {problem}"))?;
    notes.iter().try_for_each(|note| writeln!(out, "note: {note}"))?;
    writeln!(out, "{summary}")?;
    ensure!(problems.is_empty(), "the warehouse is damaged");
    Ok(())
}

async fn ask(mut client: Client) -> Result<Verification> {
    let mut verification = Verification { problems: Vec::new(), notes: Vec::new(), summary: String::new() };
    for row in client.collect("VERIFY").await?.rows {
        let Ok([kind, message]) = <[String; 2]>::try_from(row) else {
            bail!("the server's answer to VERIFY does not have two columns");
        };
        match kind.as_str() {
            "summary" => verification.summary = message,
            "note" => verification.notes.push(message),
            _ => verification.problems.push(message),
        }
    }
    Ok(verification)
}
