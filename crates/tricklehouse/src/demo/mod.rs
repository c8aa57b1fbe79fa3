//! `tricklehouse demo`: a shop that writes to a temporary warehouse while a report reads it.
//!
//! - However it ends, short of SIGKILL, the warehouse is closed and its folder removed.

mod report;
mod shop;

use std::io::{self, Write};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinSet;
use tokio::time::{Instant, MissedTickBehavior, interval_at, sleep};
use tokio_util::sync::CancellationToken;
use tricklehouse_server::{ADMIN, DATABASE, Limits, Server, generate_password, set_password};
use tricklehouse_warehouse::{Options, Warehouse};

use crate::arguments::{DEFAULT_SQL_ADDRESS, Demo};
use crate::client::{Client, Endpoint};
use crate::signals::StopSignals;
use report::LiveReport;
use shop::{Ledger, Till};

const TILLS: usize = 4;
const REPORT_INTERVAL: Duration = Duration::from_secs(1);

pub async fn run(arguments: Demo) -> Result<()> {
    let mut stop = StopSignals::catch()?;
    let mut hangup = signal(SignalKind::hangup()).context("cannot catch SIGHUP")?;
    let folder = tempfile::Builder::new().prefix("tricklehouse-demo-").tempdir();
    let folder = folder.context("cannot create a temporary folder")?;
    let warehouse = Warehouse::open(folder.path(), Options::default())?;
    let server = Server::new(warehouse.clone(), Limits::default());

    let end = async {
        let time = arguments.seconds.map_or(Duration::MAX, |seconds| Duration::from_secs(seconds.into()));
        tokio::select! {
            () = sleep(time) => {}
            () = stop.received() => {}
            _ = hangup.recv() => {}
        }
    };
    let shown = show(&warehouse, &server, end).await;
    let closed = server.shut_down().await;
    shown?;
    closed?;
    folder.close().context("cannot remove the temporary folder")
}

async fn show(warehouse: &Warehouse, server: &Server, end: impl Future<Output = ()>) -> Result<()> {
    let mut client = Client::connect(Endpoint::InProcess(server.clone())).await?;
    client.collect(shop::SCHEMA).await?;
    invite(warehouse, server).await?;

    let (ledger, closing) = (Arc::new(Ledger::default()), CancellationToken::new());
    let mut tills = JoinSet::new();
    for _ in 0..TILLS {
        tills.spawn(Till::open(warehouse.session(ADMIN), ledger.clone()).await?.run(closing.clone()));
    }
    let start = Instant::now();
    let mut report = LiveReport::new();
    let mut reports = interval_at(start + REPORT_INTERVAL, REPORT_INTERVAL);
    reports.set_missed_tick_behavior(MissedTickBehavior::Delay);
    tokio::pin!(end);
    loop {
        tokio::select! {
            () = &mut end => break,
            Some(stopped) = tills.join_next() => stopped?.context("a till failed")?,
            _ = reports.tick() => report.print(&mut client, &ledger).await?,
        }
    }
    closing.cancel();
    while let Some(stopped) = tills.join_next().await {
        stopped?.context("a till failed")?;
    }
    report::print_summary(&mut client, &ledger, start.elapsed()).await
}

async fn invite(warehouse: &Warehouse, server: &Server) -> Result<()> {
    let password = generate_password();
    set_password(warehouse, ADMIN, &password).await?;
    let usual: SocketAddr = DEFAULT_SQL_ADDRESS.parse()?;
    let address = server.listen(usual, None).or_else(|_| server.listen(SocketAddr::new(usual.ip(), 0), None));
    let address = address.context("cannot listen on a loopback port")?;
    Ok(writeln!(
        io::stdout(),
        "A simulated shop is writing to a temporary warehouse. Ctrl-C stops it.\n\
         Query orders, order_lines and takings from another terminal:\n\n  \
         psql postgres://{ADMIN}:{password}@{address}/{DATABASE}"
    )?)
}
