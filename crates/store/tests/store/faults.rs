//! Every acknowledged commit survives whole, whatever the disk does and whenever it does it.
//!
//! `TRICKLEHOUSE_TEST_SEEDS=200` runs that many times the seeds.

use std::ops::Range;
use std::sync::Arc;

use rand::SeedableRng;
use rand::rngs::StdRng;
use tricklehouse_store::{Error, OnConflict, Store};

use crate::fixture::{Fixture, PAIR, pairs};
use crate::lying_disk::{Fault, Image, LyingDisk};
use crate::simulation::Simulation;
use crate::{model, tables};

fn seeds(usual: u64) -> Range<u64> {
    0..usual * std::env::var("TRICKLEHOUSE_TEST_SEEDS").map_or(1, |times| times.parse().unwrap())
}

fn run(seed: u64, steps: usize, disk: LyingDisk) -> Simulation {
    println!("seed {seed}");
    let mut simulation = Simulation::new(seed, disk);
    (0..steps).for_each(|_| simulation.step().unwrap());
    simulation
}

/// Cuts the power to `image`, and checks what comes back. It may have one commit that was not yet acknowledged.
fn check_power_loss(image: &Image, simulation: &Simulation, random: &mut StdRng) {
    let disk = image.after_power_loss(random);
    let store = tables::open(&disk, &simulation.clock).unwrap();
    let snapshot = store.snapshot();
    let commit = snapshot.commit().0;
    assert!((image.acknowledged..=image.acknowledged + 1).contains(&commit), "{commit} after {}", image.acknowledged);
    model::check(&snapshot, &simulation.history[commit as usize]).unwrap();
    let oldest = store.oldest_readable(&snapshot).unwrap();
    model::check(&snapshot.as_of(oldest), &simulation.history[oldest.0 as usize]).unwrap();
    disk.kill();
}

#[test]
fn random_work_matches_the_model() {
    let mut conflicts = 0;
    for seed in seeds(6) {
        let simulation = run(seed, 400, LyingDisk::default());
        assert_eq!(simulation.store.as_ref().unwrap().verify().problems, [""; 0]);
        assert!(simulation.history.len() > 50);
        conflicts += simulation.conflicts;
    }
    assert!(conflicts > 10);
}

#[test]
fn a_power_cut_before_any_disk_operation_loses_no_acknowledged_commit() {
    for seed in seeds(2) {
        let simulation = run(1000 + seed, 130, LyingDisk::traced());
        let (trace, mut random) = (simulation.disk.take_trace(), StdRng::seed_from_u64(seed));
        assert!(trace.len() > 200);
        trace.iter().for_each(|image| check_power_loss(image, &simulation, &mut random));
    }
}

/// Runs the same work once for each of its disk operations, with `fault` striking that one. The work goes on after
/// the fault, with a restart if the store has stopped, and ends in a power cut.
fn strike_every_operation(first_seed: u64, fault: Fault) {
    const STEPS: usize = 60;
    for seed in seeds(1).map(|seed| first_seed + seed) {
        let operations = run(seed, STEPS, LyingDisk::default()).disk.operations();
        assert!(operations > 60);
        for operation in 0..operations {
            println!("seed {seed}, {fault:?} at operation {operation}");
            let mut simulation = Simulation::new(seed, LyingDisk::default());
            simulation.disk.plan(Some((operation, fault)));
            for _ in 0..STEPS + 6 {
                match (simulation.step(), fault) {
                    (Ok(()), _) | (Err(Error::Io { .. }), Fault::Full(_) | Fault::Failure) => {}
                    (
                        Err(Error::Io { .. } | Error::OutcomeUnknown(_) | Error::Stopped(_)),
                        Fault::Kill | Fault::Failure,
                    ) => {
                        simulation.store.iter().for_each(|_| simulation.check().unwrap());
                        simulation.restart().unwrap();
                    }
                    (Err(error), _) => panic!("{error}"),
                }
            }
            simulation.disk.plan(None);
            simulation.restart().unwrap();
            let image = simulation.disk.image();
            check_power_loss(&image, &simulation, &mut StdRng::seed_from_u64(operation as u64));
            let report = Store::verify_closed(Arc::new(image.into_disk()), tables::options(&simulation.clock));
            assert_eq!(report.problems, [""; 0]);
        }
    }
}

#[test]
fn a_failed_write_or_sync_at_any_operation_loses_no_acknowledged_commit() {
    strike_every_operation(2000, Fault::Failure);
}

#[test]
fn a_disk_that_fills_at_any_operation_refuses_writes_and_then_goes_on_without_a_restart() {
    strike_every_operation(3000, Fault::Full(7));
}

#[test]
fn a_kill_at_any_operation_loses_no_acknowledged_commit() {
    strike_every_operation(4000, Fault::Kill);
}

#[test]
fn after_a_failed_sync_reads_go_on_and_nothing_more_is_written() {
    let fixture = Fixture::new(tables::definition("t", &PAIR, 1));
    fixture.upsert(&pairs(0..1, 0));
    let [first, second] = [1, 2].map(|key| fixture.writing(&pairs(key..key + 1, 0), &OnConflict::Refuse));
    // The log has room, so the frame is written at once, and the operation after that is its sync.
    fixture.disk.plan(Some((fixture.disk.operations() + 1, Fault::Failure)));
    assert!(matches!(fixture.store.commit(first), Err(Error::OutcomeUnknown(_))));

    let operations = fixture.disk.operations();
    assert!(matches!(fixture.store.commit(second), Err(Error::Stopped(_))));
    assert!(fixture.store.pack(fixture.table).is_err() && fixture.store.close().is_err());
    assert_eq!((tables::rows(&fixture.view()).unwrap(), fixture.disk.operations()), (pairs(0..1, 0), operations));
}

#[test]
fn a_commit_right_after_a_kill_in_a_checkpoint_survives_a_power_cut() {
    for operation in 0..12 {
        let Fixture { disk, clock, store, table } = Fixture::new(tables::definition("t", &PAIR, 1));
        disk.plan(Some((disk.operations() + operation, Fault::Kill)));
        let _ = store.checkpoint();
        disk.plan(None);
        let disk = disk.kill();
        let fixture = Fixture { store: tables::open(&disk, &clock).unwrap(), disk, clock, table };
        fixture.upsert(&pairs(0..1, 0));
        for seed in 0..8 {
            let disk = fixture.disk.image().after_power_loss(&mut StdRng::seed_from_u64(seed));
            let view = tables::open(&disk, &fixture.clock).unwrap().snapshot().table(table).unwrap();
            assert_eq!(tables::rows(&view).unwrap(), pairs(0..1, 0), "operation {operation}");
        }
    }
}
