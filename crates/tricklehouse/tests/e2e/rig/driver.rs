//! `tokio-postgres`, with results as text.

use tokio_postgres::{Client, Error, NoTls, SimpleQueryMessage};

pub async fn connect(url: &str) -> Result<Client, Error> {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await?;
    tokio::spawn(connection);
    Ok(client)
}

/// The SQLSTATE of a result that must be the server's error.
#[track_caller]
pub fn state<T>(result: Result<T, Error>) -> String {
    let Err(error) = result else { panic!("it succeeded") };
    error.code().unwrap_or_else(|| panic!("no SQLSTATE in {error:?}")).code().into()
}

pub fn cells(messages: &[SimpleQueryMessage]) -> Vec<Vec<String>> {
    let text = |cell: Option<&str>| match cell {
        None => "NULL".into(),
        Some("") => "(empty)".into(),
        Some(text) => text.into(),
    };
    let rows = messages.iter().filter_map(|message| match message {
        SimpleQueryMessage::Row(row) => Some((0..row.len()).map(|column| text(row.get(column))).collect()),
        _ => None,
    });
    rows.collect()
}

/// Runs `sql`, which must succeed. Cells are joined by blanks and rows by commas.
pub async fn run(client: &Client, sql: &str) -> String {
    let messages = client.simple_query(sql).await.unwrap_or_else(|error| panic!("{sql}: {error:?}"));
    cells(&messages).iter().map(|row| row.join(" ")).collect::<Vec<_>>().join(", ")
}
