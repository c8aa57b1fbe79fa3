//! `tricklehouse verify`.

use std::fs;
use std::path::{Path, PathBuf};

use rustix::process::Signal;

use crate::rig::process::Run;
use crate::rig::program::{Served, on_folder, tricklehouse};

/// A server with packed rows, history and recent rows.
fn filled() -> Served {
    let served = Served::start();
    let script = "CREATE TABLE t (id int PRIMARY KEY, name text);
                  INSERT INTO t SELECT n, 'row ' || n FROM generate_series(1, 2000) s(n);
                  DELETE FROM t WHERE id % 10 = 0; PACK; UPDATE t SET name = 'changed' WHERE id < 50";
    on_folder("sql", served.data()).feed(script).succeeded();
    served
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

/// Doing it again undoes it.
fn flip_middle_byte(path: &Path) {
    let mut bytes = fs::read(path).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 0x40;
    fs::write(path, bytes).unwrap();
}

fn name(path: &Path) -> &str {
    path.file_name().unwrap().to_str().unwrap()
}

#[track_caller]
fn assert_verify_blames(data: &Path, culprit: &Path) {
    let finished = on_folder("verify", data).run();
    assert_eq!(finished.status.code(), Some(1), "{culprit:?}: {finished:#?}");
    assert!(finished.stdout.contains(name(culprit)) || finished.stderr.contains(name(culprit)), "{finished:#?}");
}

#[test]
fn a_sound_warehouse_passes_live_and_offline_and_is_not_changed() {
    let mut served = filled();
    on_folder("verify", served.data()).run().succeeded();
    tricklehouse("verify").args(["--url", &served.url()]).run().succeeded();
    served.stop(Signal::TERM);
    let contents = || files(served.data()).into_iter().map(|path| (fs::read(&path).unwrap(), path)).collect::<Vec<_>>();
    let before = contents();
    let printed = on_folder("verify", served.data()).run().succeeded();
    assert!(!printed.trim().is_empty() && !printed.contains("problem:"), "{printed}");
    assert!(before == contents());
}

#[test]
fn a_flipped_byte_in_any_file_is_reported_by_name() {
    let mut served = filled();
    served.stop(Signal::TERM);
    let mut files = files(served.data());
    files.retain(|path| path.metadata().unwrap().len() > 0);
    assert!(files.len() >= 3, "{files:?}");
    for path in files {
        flip_middle_byte(&path);
        assert_verify_blames(served.data(), &path);
        flip_middle_byte(&path);
    }
    on_folder("verify", served.data()).run().succeeded();
}

#[test]
fn a_live_server_reports_a_damaged_segment() {
    let served = filled();
    let segment = files(served.data()).into_iter().find(|path| name(path).ends_with(".parquet")).unwrap();
    flip_middle_byte(&segment);
    assert_verify_blames(served.data(), &segment);
}

#[test]
fn a_folder_that_is_no_warehouse_fails_and_does_not_become_one() {
    let parent = tempfile::tempdir().unwrap();
    for data in [parent.path().join("mistyped"), parent.path().into()] {
        assert_verify_blames(&data, &data);
        assert_eq!(fs::read_dir(parent.path()).unwrap().count(), 0);
    }
}
