use std::io::Write;

use calamine::{Data, Reader, Xlsx, open_workbook};
use rust_xlsxwriter::{Format, Formula, Workbook};
use tricklehouse_types::SqlType::*;

use crate::fixture::{fields, found, load, open, rows, save};

#[test]
fn every_value_comes_back_and_text_is_never_a_number_or_a_formula() {
    let (folder, money) = (tempfile::tempdir().unwrap(), Decimal { precision: 20, scale: 2 });
    let columns =
        [("t", Text), ("i", BigInt), ("m", money), ("f", Real), ("b", Boolean), ("d", Date), ("s", TimestampTz)];
    let fields = fields(&[&columns[..], &[("c", Time)]].concat());
    let text = "=1+1\t7\t19.90\t0.1\tt\t2026-03-04\t2026-03-04 10:30:01.5\t23:59:59\n\
                007\t9007199254740993\t123456789012345678.91\tNaN\tf\t1066-10-14\t2026-03-04 00:00:00.000001\t24:00\n\
                _x000D_ <a>\\r\\n \t\\N\t\\N\t\\N\t\\N\tinfinity\t2026-03-04\t00:00\n";
    let path = folder.path().join("a.xlsx");
    let saved = save(&path, "sheet=Out", text, &fields).unwrap();
    assert_eq!(rows(open(&path, "", &fields).unwrap(), &fields).unwrap(), saved);

    let mut workbook: Xlsx<_> = open_workbook(&path).unwrap();
    let cells = workbook.worksheet_range("Out").unwrap();
    let expected = [Data::String("=1+1".into()), Data::String("007".into()), Data::Float(19.9)];
    assert_eq!([(1, 0), (2, 0), (1, 2)].map(|at| cells[at].clone()), expected);
    assert!(workbook.worksheet_formula("Out").unwrap().is_empty());
}

fn report() -> Vec<u8> {
    let mut workbook = Workbook::new();
    workbook.add_worksheet().set_name("Notes").unwrap().write(0, 0, "Read me").unwrap();
    let sheet = workbook.add_worksheet().set_name("Data").unwrap();
    sheet.write(0, 1, "Sales").unwrap().write_row(2, 1, ["Zip", "Amount"]).unwrap();
    sheet.write_with_format(3, 1, 501, &Format::new().set_num_format("00000")).unwrap();
    sheet.write(3, 2, Formula::new("=1/8").set_result("0.125")).unwrap();
    sheet.write(5, 1, 99501).unwrap().write(5, 2, "1.234,5").unwrap();
    sheet.write(6, 1, 10001).unwrap().write(6, 2, Formula::new("=NA()").set_result("#N/A")).unwrap();
    workbook.save_to_buffer().unwrap()
}

#[test]
fn the_table_is_found_behind_notes_and_under_a_title() {
    let fields = fields(&[("amount", Numeric), ("zip", Text)]);
    for spelled in ["null=#N/A", "null=#N/A sheet=data header_row=3", "null=#N/A sheet=2"] {
        assert_eq!(load("a.xlsx", report(), spelled, &fields).unwrap(), ["0.125|00501", "1234.5|99501", "null|10001"]);
    }
    for (spelled, cause) in [("", "sheet \"Data\", row 7, column amount"), ("sheet=Sales", "\"Notes\", \"Data\"")] {
        let error = load("a.xlsx", report(), spelled, &fields).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.xlsx"), report()).unwrap();
    assert_eq!(
        found(&folder.path().join("a.xlsx"), "null=#N/A").unwrap()[..2],
        ["zip text, amount numeric(18,3)", "00501|0.125"]
    );
}

#[test]
fn a_damaged_workbook_or_a_bomb_is_refused() {
    let fields = fields(&[("a", Text)]);
    let mut bomb = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    bomb.start_file("xl/worksheets/sheet1.xml", zip::write::SimpleFileOptions::default()).unwrap();
    bomb.write_all(&b"a".repeat(5 << 20)).unwrap();
    let cases =
        [(bomb.finish().unwrap().into_inner(), "54000"), (report()[..900].to_vec(), "22P04"), (Vec::new(), "22P04")];
    for (content, state) in cases {
        assert_eq!(load("a.xlsx", content, "", &fields).unwrap_err().state().code(), state);
    }
}

#[test]
fn codes_stay_as_the_sheet_shows_them_under_a_title_as_wide_as_the_table() {
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet();
    sheet.write_row(0, 0, ["Prepared by", "Ann", "Finance"]).unwrap();
    sheet.write_row(2, 0, ["version", "zip", "n"]).unwrap();
    let zips = [("1.10", "00000-0000"), ("1.1", "000\\-0000"), ("2", "[<=99999]00000;00000\\-0000"), ("3", "\"A\"00")];
    for (row, (version, format)) in (3..).zip(zips) {
        sheet.write(row, 0, version).unwrap();
        sheet.write_with_format(row, 1, 1234, &Format::new().set_num_format(format)).unwrap();
        sheet.write_with_format(row, 2, 5, &Format::new().set_num_format("0 \"kg\"")).unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.xlsx");
    workbook.save(&path).unwrap();
    let expected =
        ["version text, zip text, n bigint", "1.10|00000-1234|5", "1.1|000-1234|5", "2|01234|5", "3|A1234|5"];
    assert_eq!(found(&path, "").unwrap(), expected);
    assert_eq!(found(&path, "decimal=.").unwrap()[0], "version numeric(18,2), zip text, n bigint");
    let fields = fields(&[("version", Text), ("zip", Integer), ("n", Integer)]);
    assert_eq!(rows(open(&path, "", &fields).unwrap(), &fields).unwrap()[..2], ["1.10|1234|5", "1.1|1234|5"]);
}
