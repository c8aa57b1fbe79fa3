use tricklehouse_types::Result;
use tricklehouse_types::SqlType::{self, *};

use crate::fixture::{fields, load, open, rows, shown};

const MONEY: SqlType = Decimal { precision: 12, scale: 3 };

/// Loads the cells that `;` separates as one column, and gives its values the same way.
fn column(sql_type: SqlType, cells: &str, spelled: &str) -> Result<String> {
    let lines: String = cells.split(';').map(|cell| format!("\"{cell}\"\n")).collect();
    Ok(load("a.csv", lines, spelled, &fields(&[("c", sql_type)]))?.join(";"))
}

#[test]
fn one_telling_value_settles_its_whole_column() {
    let cases = [
        (MONEY, "1.234;5,5", "", "1234.000;5.500"),
        (MONEY, "1.234;5.5", "", "1.234;5.500"),
        (MONEY, "1,234;0,125", "", "1.234;0.125"),
        (MONEY, "1,234;1,234,567;12,34,567.5", "", "1234.000;1234567.000;1234567.500"),
        (MONEY, "1\u{a0}234,5;1'000;(7,25);3-;−2; ", "", "1234.500;1000.000;-7.250;-3.000;-2.000;null"),
        (MONEY, "1.234;2.500", "", "1.234;2.500"),
        (MONEY, "1.234;2.500", "decimal=,", "1234.000;2500.000"),
        (Double, "1,5e3;NaN", "", "1500;NaN"),
        (Integer, "1,234;12.0;007", "", "1234;12;7"),
        (Date, "3/4/2026;25/12/2026", "", "2026-04-03;2026-12-25"),
        (Date, "3/4/2026;12/25/2026;2026-01-02;5 Jan 2026", "", "2026-03-04;2026-12-25;2026-01-02;2026-01-05"),
        (Date, "3.4.26", "date_order=dmy", "2026-04-03"),
        (Date, "26-01-31;26-02-03", "date_order=ymd", "2026-01-31;2026-02-03"),
        (Date, "31/01/26;1/2/26", "", "2026-01-31;2026-02-01"),
        (Date, "31.01.26;15.03.96", "", "2026-01-31;1996-03-15"),
        (Date, "01/02/26;01/13/26", "", "2026-01-02;2026-01-13"),
        (Date, "26/03/04", "date_order=ymd", "2026-03-04"),
        (Timestamp, "03.04.2026 10:00;31.01.2026, 1:05 PM", "", "2026-04-03 10:00:00;2026-01-31 13:05:00"),
        (Date.array().unwrap(), "{3/4/2026,NULL}", "date_order=dmy", "{2026-04-03,NULL}"),
    ];
    for (sql_type, cells, spelled, expected) in cases {
        assert_eq!(column(sql_type, cells, spelled).as_deref(), Ok(expected), "{cells}");
    }
}

#[test]
fn a_column_in_doubt_or_in_two_spellings_is_refused_with_the_option() {
    let cases = [
        (MONEY, "1,234;2,500", "", "ambiguous", "DECIMAL"),
        (Integer, "1.000", "", "ambiguous", "DECIMAL"),
        (Date, "3/4/2026;5/6/2026", "on_error=reject", "ambiguous", "DATE_ORDER"),
        (Date.array().unwrap(), "{3/4/2026}", "", "ambiguous", "DATE_ORDER"),
        (Date, "26-01-31;26-02-03", "", "year first or last", "'YMD'"),
        (Date, "26/01/15;00/00/00", "on_error=reject", "year first or last", "'YMD'"),
        (Date, "11/11/26", "", "year first or last", "'YMD'"),
        (Date.array().unwrap(), "{26-01-31}", "", "year first or last", "'YMD'"),
        (MONEY, "1.5;2,5", "", "decimal points", "line 2"),
        (MONEY, "2,5;3,5;1.5", "", "decimal commas", "line 3"),
        (Date, "25/12/2026;13/1/2026;1/13/2026", "", "the day first", "line 3"),
        (Date, "25/12/2026", "date_order=mdy", "the month first", "line 1"),
        (Date, "31/02/2026", "", "\"31/02/2026\"", "line 1"),
        (MONEY, "1,23,4", "", "invalid input", "line 1"),
    ];
    for (sql_type, cells, spelled, cause, help) in cases {
        let error = column(sql_type, cells, spelled).unwrap_err().to_string();
        assert!([cause, help, "column c", "a.csv"].iter().all(|words| error.contains(words)), "{error}");
    }
}

#[test]
fn a_value_far_down_settles_the_rows_above_it() {
    let fields = fields(&[("amount", MONEY), ("day", Date)]);
    let content = "7;2026-01-01\n".repeat(20_000) + &"1.234;3/4/2026\n".repeat(70_000) + "0,5;13/4/2026\n";
    let rows = load("a.csv", content, "", &fields).unwrap();
    assert_eq!((rows.len(), &*rows[19_999], &*rows[20_000]), (90_001, "7.000|2026-01-01", "1234.000|2026-04-03"));
}

#[test]
fn a_column_that_does_not_tell_follows_the_others_of_its_file() {
    let fields = fields(&[("count", Integer), ("amount", MONEY)]);
    assert_eq!(load("a.csv", "1.200;2,5\n", "", &fields).unwrap(), ["1200|2.500"]);
    let dates = crate::fixture::fields(&[("a", Date), ("b", Date)]);
    assert_eq!(load("a.csv", "31/01/26,15/03/1970\n", "", &dates).unwrap(), ["2026-01-31|1970-03-15"]);
    assert!(load("a.csv", "31/01/26,03/15/1970\n", "", &dates).unwrap_err().message().contains("ambiguous"));
    assert!(load("a.csv", "1;2.500\n", "", &fields).unwrap_err().message().contains("ambiguous"));
}

#[test]
fn bad_and_empty_rows_among_plain_ones_leave_the_others_whole() {
    let (folder, fields) = (tempfile::tempdir().unwrap(), fields(&[("id", Integer), ("name", Text), ("n", Integer)]));
    let line = |id: usize| match id % 10_000 {
        3000 => format!("{id},bad,x\n"),
        5000 => format!("{id},short\n"),
        9500 => ",,\n".into(),
        _ => format!("{id},name {id},{id}\n"),
    };
    let path = folder.path().join("a.csv");
    std::fs::write(&path, (1..=40_000).map(line).collect::<String>()).unwrap();
    let batches: Vec<_> = open(&path, "on_error=reject", &fields).unwrap().map(Result::unwrap).collect();
    let good = (1..=40_000).filter(|id| ![3000, 5000, 9500].contains(&(id % 10_000)));
    let loaded = batches.iter().flat_map(|parsed| shown(&parsed.columns, &fields));
    assert!(loaded.eq(good.map(|id| format!("{id}|name {id}|{id}"))));
    let rejects: Vec<_> = batches.iter().flat_map(|parsed| &parsed.rejects).collect();
    let told = |at: usize| (&*rejects[at].place, rejects[at].column.as_deref(), &*rejects[at].row);
    assert_eq!((rejects.len(), told(0)), (8, ("line 3000", Some("n"), "3000,bad,x")));
    assert_eq!(told(7), ("line 35000", None, "35000,short"));
    let error = rows(open(&path, "", &fields).unwrap(), &fields).unwrap_err();
    assert!(error.context().unwrap().starts_with("COPY t, line 3000, column n"), "{error}");
}
