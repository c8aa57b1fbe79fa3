//! A byte that changed on disk is reported, and never served.

use std::sync::Arc;

use tricklehouse_store::*;
use tricklehouse_types::{SqlType, Value};

use crate::lying_disk::{Image, LyingDisk};
use crate::tables::{self, Row, TestClock, name};

/// A folder with a packed segment, a history segment, a checkpoint that carries rows, and a log with two commits.
fn folder(closed: bool) -> (Image, Arc<TestClock>) {
    let (disk, clock) = (LyingDisk::default(), Arc::default());
    let store = tables::open(&disk, &clock).unwrap();
    let mut transaction = store.begin();
    let def = tables::definition("t", &[("id", SqlType::Integer), ("note", SqlType::Text)], 1);
    let table = transaction.create_table(def).unwrap();
    store.commit(transaction).unwrap();
    for (round, keys) in [0..6, 4..8, 8..9, 0..1, 9..10].into_iter().enumerate() {
        let mut transaction = store.begin();
        for key in keys {
            transaction
                .insert_row(table, &[key.into(), format!("round {round}").into()], &OnConflict::Replace)
                .unwrap();
        }
        store.commit(transaction).unwrap();
        match round {
            1 => store.pack(table).unwrap(),
            2 => store.checkpoint().unwrap(),
            _ => {}
        }
    }
    if closed {
        store.close().unwrap();
    }
    (disk.image(), clock)
}

/// All that can be read: the table at each commit, and each key through the index.
fn read_everything(image: Image, clock: &Arc<TestClock>) -> Result<Vec<Vec<Row>>> {
    let disk = image.into_disk();
    let store = tables::open(&disk, clock)?;
    disk.kill();
    let snapshot = store.snapshot();
    let table = snapshot.table_id(&name("t")).unwrap();
    let at = |commit| tables::rows(&snapshot.as_of(CommitId(commit)).table(table).unwrap());
    let mut all = (1..=snapshot.commit().0).map(at).collect::<Result<Vec<_>>>()?;
    let view = snapshot.table(table).unwrap();
    all.push((0..10).map(|key| view.row(view.find(&[Value::Int(key)])?.unwrap())).collect::<Result<_>>()?);
    Ok(all)
}

fn verify(image: Image, clock: &Arc<TestClock>) -> Verification {
    Store::verify_closed(Arc::new(image.into_disk()), tables::options(clock))
}

/// Calls `check` with the report on each flipped byte, having checked that no wrong row is served.
fn flip_every_byte(closed: bool, in_files: &str, check: impl Fn(&str, Verification, bool)) {
    let (image, clock) = folder(closed);
    assert_eq!((verify(image.clone(), &clock).problems.len(), image.files().len()), (0, 4));
    let sound = read_everything(image.clone(), &clock).unwrap();
    for (file, size) in image.files().into_iter().filter(|(file, _)| file.starts_with(in_files)) {
        for offset in 0..size {
            let flipped = image.edited(&file, |bytes| bytes[offset] ^= 1 << (offset % 8));
            let served = read_everything(flipped.clone(), &clock);
            match &served {
                Ok(rows) => assert_eq!(*rows, sound, "byte {offset} of {file}"),
                Err(error) => assert!(matches!(error, Error::Damaged { file: named, .. } if *named == file), "{error}"),
            }
            check(&file, verify(flipped, &clock), served.is_ok());
        }
    }
}

#[test]
fn any_flipped_byte_of_a_closed_folder_is_a_problem_that_names_its_file() {
    flip_every_byte(true, "", |file, report, _| assert!(report.problems[0].contains(file), "{report:?}"));
}

#[test]
fn any_flipped_byte_of_a_killed_process_log_is_reported_and_costs_no_commit() {
    // Past the last commit it cannot be told from a torn write, and is only a note.
    flip_every_byte(false, "log", |_, report, opened| {
        assert_eq!((report.problems.len(), report.notes.len()), if opened { (0, 1) } else { (1, 0) }, "{report:?}");
    });
}

#[test]
fn a_missing_or_shortened_file_is_named() {
    let (image, clock) = folder(true);
    for (file, size) in image.files() {
        for broken in [image.without(&file), image.edited(&file, |bytes| bytes.truncate(size.min(60) / 2))] {
            assert!(verify(broken.clone(), &clock).problems[0].contains(&file));
            assert!(
                matches!(read_everything(broken, &clock), Err(Error::Damaged { file: named, .. }) if named == file)
            );
        }
    }
}

#[test]
fn a_newer_format_is_refused_as_such() {
    let (image, clock) = folder(true);
    let newer = image.edited("checkpoint", |bytes| {
        bytes[8] += 1;
        let (sealed, checksum) = bytes.split_last_chunk_mut::<4>().unwrap();
        *checksum = crc32fast::hash(sealed).to_le_bytes();
    });
    assert!(matches!(read_everything(newer, &clock), Err(Error::UnknownFormat { found: 2, known: 1, .. })));
}
