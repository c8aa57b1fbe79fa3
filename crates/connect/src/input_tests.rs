use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tricklehouse_types::SqlType::*;

use crate::fixture::{fields, found, load, open, options, rows, save, target};
use crate::{Direction, Files};

#[test]
fn gzip_holds_any_format_of_rows_and_is_refused_when_cut_short() {
    let (folder, fields) = (tempfile::tempdir().unwrap(), fields(&[("id", Integer), ("name", Text)]));
    for (name, spelled) in [("a.csv.gz", "header"), ("a.jsonl.GZ", ""), ("a.gz", "format=binary")] {
        let saved = save(&folder.path().join(name), spelled, "1\ta\n2\t\\N\n", &fields).unwrap();
        let packed = fs::read(folder.path().join(name)).unwrap();
        assert_eq!((&packed[..2], load(name, &packed, spelled, &fields).unwrap()), (&[0x1f, 0x8b][..], saved));
        assert!(load(name, &packed[..packed.len() - 5], spelled, &fields).is_err(), "{name}");
    }
}

#[test]
fn the_files_of_a_pattern_come_in_order_and_each_in_its_own_spelling() {
    let (folder, fields) = (tempfile::tempdir().unwrap(), fields(&[("id", Integer), ("amount", Numeric)]));
    for (name, content) in [("b.csv", "Amount;Id\n2,25;2\n"), ("a.csv", "id,amount\n1,1.5\n"), (".c.csv", "x")] {
        fs::write(folder.path().join(name), content).unwrap();
    }
    let pattern = folder.path().join("*.csv");
    assert_eq!(rows(open(&pattern, "", &fields).unwrap(), &fields).unwrap(), ["1|1.5", "2|2.25"]);
    assert_eq!(found(&pattern, "").unwrap(), ["id bigint, amount numeric(18,2)", "1|1.50", "2|2.25"]);
    fs::write(folder.path().join("c.csv"), "id,amount\nx,1\n").unwrap();
    let error = rows(open(&pattern, "", &fields).unwrap(), &fields).unwrap_err().to_string();
    assert!(error.contains("line 2, column id") && error.contains("c.csv"), "{error}");
    assert_eq!(open(&folder.path().join("*.tsv"), "", &fields).err().unwrap().state().code(), "58P01");
}

#[test]
fn parquet_states_its_own_columns() {
    let (folder, fields) = (tempfile::tempdir().unwrap(), fields(&[("Order Id", Integer), ("day", Date)]));
    save(&folder.path().join("a.parquet"), "", "1\t2026-01-02\n", &fields).unwrap();
    assert_eq!(found(&folder.path().join("a.parquet"), "").unwrap(), ["order_id integer, day date", "1|2026-01-02"]);
}

#[test]
fn a_clean_file_is_read_once() {
    let (folder, fields) = (tempfile::tempdir().unwrap(), fields(&[("n", Numeric), ("m", Numeric), ("day", Date)]));
    let path = folder.path().join("a.csv");
    fs::write(&path, "17,1234.56,2026-03-04\n".repeat(100_000)).unwrap();
    let files = Files::find(&path, &options("", Direction::From, Some(&path)).unwrap()).unwrap();
    let counts = Arc::new([0, 0].map(AtomicU64::new));
    let counted = Arc::clone(&counts);
    let watcher = move |bytes| {
        counted[0].fetch_add(bytes, Relaxed);
        counted[1].fetch_add(u64::from(bytes == 0), Relaxed);
        Ok(())
    };
    assert_eq!(rows(files.read(target(&fields), Arc::new(watcher)), &fields).unwrap().len(), 100_000);
    // Reading ahead reports no bytes, and neither does the end of the file.
    assert!(counts[0].load(Relaxed) == files.bytes() && counts[1].load(Relaxed) <= 2);
}
