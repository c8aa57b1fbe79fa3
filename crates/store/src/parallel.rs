//! Spreads a list of jobs over threads, and hands their results back in order.
//!
//! Only the caller's thread sees the results, so files are written in the same order with any number of threads.

use std::sync::mpsc;
use std::thread;

use crate::{Error, Result};

/// The results that a thread may hold ready.
const RESULTS_AHEAD: usize = 8;

/// Gives `consume` the result of `work` on each of `jobs`. With no `helpers`, each is done when it is asked for.
pub(crate) fn map<J: Sync, T: Send>(
    jobs: &[J],
    helpers: usize,
    work: impl Fn(&J) -> Result<T> + Sync,
    consume: impl FnOnce(&mut dyn Iterator<Item = Result<T>>) -> Result<()>,
) -> Result<()> {
    let (helpers, work) = (helpers.min(jobs.len() / 2), &work);
    if helpers == 0 {
        return consume(&mut jobs.iter().map(work));
    }
    thread::scope(|scope| {
        let start = |first: usize| {
            let (done, results) = mpsc::sync_channel(RESULTS_AHEAD);
            // It ends early once nobody takes its results.
            let help = move || jobs[first..].iter().step_by(helpers).all(|job| done.send(work(job)).is_ok());
            let started = thread::Builder::new().name("encode".into()).spawn_scoped(scope, help);
            started.map(|_| results).map_err(|error| Error::io("start thread", "encode".into(), error))
        };
        let results = (0..helpers).map(start).collect::<Result<Vec<_>>>()?;
        let next = |job: usize| results[job % helpers].recv().map_err(Error::internal)?;
        consume(&mut (0..jobs.len()).map(next))
    })
}
