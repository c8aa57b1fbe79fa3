use arrow::util::pretty::print_batches;
use tricklehouse_warehouse::{Options, Value, Warehouse};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let warehouse = Warehouse::open(folder.path(), Options::default())?;
    let mut session = warehouse.session("admin");

    // Inserting a shop again adds to its count.
    session.query("CREATE TABLE visits (shop text PRIMARY KEY, n bigint) WITH (additive = n)", &[]).await?;
    for (shop, visits) in [("north", 3), ("south", 5), ("north", 4)] {
        session.query("INSERT INTO visits VALUES ($1, $2)", &[Value::from(shop), Value::from(visits)]).await?;
    }

    print_batches(&session.query("SELECT * FROM visits ORDER BY shop", &[]).await?)?;
    print_batches(
        &session.query("SELECT _commit, _sign, shop, n FROM changes('visits', 0) ORDER BY 1, 2", &[]).await?,
    )?;
    Ok(warehouse.close()?)
}
