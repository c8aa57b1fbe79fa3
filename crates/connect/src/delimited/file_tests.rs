use std::fs;

use tricklehouse_types::SqlType::*;
use tricklehouse_types::{ColumnBuilder, Result, Value};

use crate::fixture::{fields, load, open, options, rows, save};
use crate::{Direction, Field, FileWriter};

fn people() -> Vec<Field> {
    fields(&[("first_name", Text), ("city", Text), ("born", Date)])
}

#[test]
fn a_file_gives_the_same_rows_however_it_was_saved() {
    let plain = "first_name,city,born\nZoë,Oslo,1990-03-04\n";
    let utf16: Vec<u8> = format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases: &[(&str, &[u8], &str)] = &[
        ("a.csv", plain.as_bytes(), ""),
        ("a.txt", plain.as_bytes(), "format=csv header=match"),
        ("a.CSV", &utf16, ""),
        ("a.csv", "\u{feff}Zoë,Oslo,1990-03-04".as_bytes(), ""),
        ("a.csv", b"Zo\xeb,Oslo,4 Mar 1990\r", "encoding=latin1"),
        ("a.csv", "\n BORN,First Name,\"City\"\r\n\r\n1990-03-04,Zoë,Oslo\n  \n\n".as_bytes(), "header"),
        ("a.csv", "first_name,city,born,,\nZoë,Oslo,1990-03-04,,\n".as_bytes(), ""),
        ("a.csv", "prénom,city,née\nZoë,Oslo,1990-03-04\n".as_bytes(), "header"),
        ("a.tsv", "city\tfirst_name\tborn\n\"Oslo\"\tZoë\t1990-03-04\n".as_bytes(), ""),
        ("a.csv", "first_name;city;born\nZoë;Oslo;1990-03-04\n".as_bytes(), ""),
        ("a.csv", "sep=|\r\nZoë|Oslo|1990-03-04|\r\n".as_bytes(), ""),
        ("a.csv", "first_name, city, born\nZoë, \"Oslo\", 1990-03-04\n".as_bytes(), ""),
        ("a.csv", "Our people, 2026\nBy:;Ann\n\nfirst_name;city;born\n;;\nZoë;Oslo;1990-03-04\n;;;;\n".as_bytes(), ""),
        ("a.csv", "Our people,,\nprénom,city,née\nZoë,Oslo,1990-03-04\n".as_bytes(), "header"),
        ("a.csv", "a,b,2000-01-01\nx,y,z\nZoë,Oslo,1990-03-04\n".as_bytes(), "header_row=2"),
        ("a.dump", "Zoë\tOslo\t1990-03-04\n\\.\n\n".as_bytes(), ""),
    ];
    for (name, content, spelled) in cases {
        assert_eq!(load(name, content, spelled, &people()).unwrap(), ["Zoë|Oslo|1990-03-04"], "{content:?}");
    }
}

#[test]
fn a_file_that_would_take_a_guess_is_refused_with_the_cause() {
    let cases: &[(&str, &[u8], &str, &str)] = &[
        ("a.csv", b"first_name;city;born\na;b;1990-03-04\n", "delimiter=,", "DELIMITER ';'"),
        ("a.txt", b"a,b,1990-03-04\n", "", "FORMAT csv, DELIMITER ','"),
        ("a.csv", b"a,b,3/4/2026\n", "", "ambiguous"),
        ("a.csv", b"a,b,Wed 03.04.26 10:00\n", "", "ambiguous"),
        ("a.csv", b"town,first_name,born\n", "header", "\"town\" is not one of the columns"),
        ("a.csv", b"city,born\n", "header", "no column \"first_name\""),
        ("a.csv", b"city,first_name,born,City\n", "", "\"city\" twice"),
        ("a.csv", b"name,city,born\n", "", "HEADER true or HEADER false"),
        ("a.csv", b"a,b,1990-03-04\nfirst_name,city,born\n", "", "HEADER_ROW 2"),
        ("a.csv", b"first_name,city,born\n", "header_row=2", "no headings"),
        ("a.csv", b"a,b,1990-03-04\na,b,1990-03-04,\n", "", "extra data"),
        ("a.csv", b"first_name,city,born,\na,b,1990-03-04,c\n", "", "extra data"),
        ("a.csv", b"Zo\xeb,b,1990-03-04\n", "", "ENCODING"),
        ("a.txt", b"\\.\na\tb\t1990-03-04\n", "", "after its end-of-copy marker"),
    ];
    for (name, content, spelled, cause) in cases {
        let error = load(name, content, spelled, &people()).unwrap_err().to_string();
        assert!(error.contains(cause) && error.contains(name) && error.contains("COPY t, line "), "{error}");
    }
}

#[test]
fn a_date_with_one_reading_is_not_ambiguous() {
    let dates = load("a.csv", "12/25/2026\n3/3/2026\nJan 3 04 10:00\n", "", &fields(&[("day", Date)]));
    assert_eq!(dates.unwrap(), ["2026-12-25", "2026-03-03", "2004-01-03"]);
}

#[test]
fn with_one_column_a_blank_line_is_null_and_header_false_keeps_the_first_line() {
    let rows = load("a.csv", "name\n\n\\.\n", "header=false", &fields(&[("name", Text)]));
    assert_eq!(rows.unwrap(), ["name", "null", "\\."]);
}

#[test]
fn a_path_that_is_no_file_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let csv = options("format=csv", Direction::From, None).unwrap();
    for (path, state) in [(folder.path().join("no/such.csv"), "58P01"), (folder.path().into(), "42809")] {
        for error in [open(&path, "format=csv", &people()).err(), FileWriter::create(&path, people(), &csv).err()] {
            let error = error.unwrap();
            assert!(error.state().code() == state && error.message().contains(path.to_str().unwrap()), "{error}");
        }
    }
}

#[test]
fn a_file_takes_its_path_only_when_it_is_finished() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.csv");
    fs::write(&path, "old").unwrap();
    let started = || {
        let options = options("header", Direction::To, Some(&path)).unwrap();
        let mut writer = FileWriter::create(&path, fields(&[("n", Integer)]), &options).unwrap();
        writer.write(&[ColumnBuilder::repeat(Integer, &Value::Int(7), 2).unwrap()]).unwrap();
        writer
    };
    drop(started());
    assert_eq!((fs::read_to_string(&path).unwrap().as_str(), fs::read_dir(&folder).unwrap().count()), ("old", 1));
    started().finish().unwrap();
    assert_eq!((fs::read_to_string(&path).unwrap().as_str(), fs::read_dir(&folder).unwrap().count()), ("n\n7\n7\n", 1));
}

fn pair(name: &str, content: impl AsRef<[u8]>, spelled: &str) -> Result<String> {
    Ok(load(name, content, spelled, &fields(&[("name", Text), ("city", Text)]))?.join(" / "))
}

#[test]
fn a_quote_opens_only_at_the_start_of_a_cell() {
    let cases = [
        ("a.csv", "a,24\"\nb,x\nc,27\"\n", "a|24\" / b|x / c|27\""),
        ("a.tsv", "a\t24\"\nb\tthe \"big\" one\n", "a|24\" / b|the \"big\" one"),
        ("a.csv", "6\"\" x,\"a\"\",\n\"\"b\"\n\"\"\"\",\"\"\n", "6\"\" x|a\",\n\"b / \"|"),
        ("a.csv", "Q1 \"final\nname,city\na,b\n", "a|b"),
        ("a.csv", "a;\"b, c\"\nd;\"e,f\ng,h\ni,j\"\n", "a|b, c / d|e,f\ng,h\ni,j"),
    ];
    for (name, content, expected) in cases {
        assert_eq!(pair(name, content, "").as_deref(), Ok(expected), "{content}");
    }
    let long = pair("a.csv", "a,\"b\"\nc,24\"\n".repeat(500), "").unwrap();
    assert_eq!(long, ["a|b / c|24\""; 500].join(" / "));
    for content in ["a,\"big\" one\n", "a,\"open\nb,27\" wide\n", "a,\"say \\\"hi\\\"\"\n"] {
        let error = pair("a.csv", content, "").unwrap_err().to_string();
        assert!(["closing quote", "ESCAPE", "QUOTE", "line 1"].iter().all(|words| error.contains(words)), "{error}");
    }
    assert_eq!(pair("a.csv", "a,\"big\" one\n", "quote=\u{8}").unwrap(), "a|\"big\" one");
    assert_eq!(pair("a.csv", "a,\"say \\\"hi\\\"\"\n", "escape=\\").unwrap(), "a|say \"hi\"");
}

#[test]
fn headings_name_their_columns_however_their_words_are_joined() {
    for (headings, spelled) in
        [("Born,City,FirstName", ""), ("born,city,firstName", "header"), ("BORN,CITY,First.Name", "")]
    {
        let rows = load("a.csv", format!("{headings}\n1990-03-04,Oslo,Ann\n"), spelled, &people());
        assert_eq!(rows.unwrap(), ["Ann|Oslo|1990-03-04"]);
    }
    let fields = fields(&[("id", Integer), ("last_name", Text), ("first_name", Text)]);
    assert_eq!(load("a.csv", "id,firstName,lastName\n1,Ann,Lee\n", "header", &fields).unwrap(), ["1|Lee|Ann"]);
}

#[test]
fn a_title_above_a_single_column_is_never_loaded() {
    let code = |content: &str, spelled| load("a.csv", content, spelled, &fields(&[("code", Text)]));
    assert_eq!(code("Codes\n\ncode\nA\n", "").unwrap(), ["A"]);
    assert!(code("Codes\ncode\nA\n", "").unwrap_err().to_string().contains("HEADER_ROW 2"));
    assert_eq!(code("Codes\ncode\nA\n", "header_row=2").unwrap(), ["A"]);
    assert_eq!(code("a\nb\nc\nd\ncode\n", "").unwrap().len(), 5);
    assert_eq!(load("a.csv", "Totals\nn\n7\n", "", &fields(&[("n", Integer)])).unwrap(), ["7"]);
}

#[test]
fn without_a_format_a_spreadsheets_text_is_told_from_postgresqls() {
    let cases = [
        ("name\tcity\nAnn\tC:\\new\n", "", "Ann|C:\\new"),
        ("name\tcity\r\n\"a, b\"\tC:\\new\r\n", "header", "a, b|C:\\new"),
        ("Ann\tC:\\data\\new\n", "", "Ann|C:\\data\\new"),
        ("People\t\nCity\tName\n\tAnn\n", "", "Ann|null"),
        ("name;city\nAnn;Rome\n", "header", "Ann|Rome"),
        ("name\tcity\nAnn\tC:\\new\n", "format=text", "name|city / Ann|C:\new"),
        ("name\tcity\n\\N\ta\\nb\n", "", "null|a\nb"),
        ("name\tcity\n\tC:\\\\new\n", "", "|C:\\new"),
    ];
    for (content, spelled, expected) in cases {
        assert_eq!(pair("a.txt", content, spelled).as_deref(), Ok(expected), "{content}");
    }
    let utf16: Vec<u8> = "\u{feff}\"a, b\"\tC:\\new\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(pair("a.txt", utf16, "").unwrap(), "a, b|C:\\new");
    let error = pair("a.txt", "name\tcity\n\"a, b\"\tC:\\new\n", "header").unwrap_err().to_string();
    assert!(error.contains("FORMAT tsv") && error.contains("FORMAT text"), "{error}");
}

#[test]
fn quotes_and_backslashes_that_were_written_come_back() {
    let (folder, fields) = (tempfile::tempdir().unwrap(), fields(&[("name", Text), ("city", Text)]));
    let texts =
        ["24\"\t\"big\" one\n", "a\\nb\\r\t\n", "C:\\\\data\t\"a, b\"\n", "\\N\t\"a, b\"\n", "\"a\"\ta;\"b|c\n"];
    for (text, name) in texts.iter().flat_map(|text| ["a.txt", "a.csv", "a.tsv"].map(|name| (text, name))) {
        for spelled in ["", "header", "delimiter=|"] {
            let path = folder.path().join(name);
            let saved = save(&path, spelled, text, &fields).unwrap();
            assert_eq!(rows(open(&path, spelled, &fields).unwrap(), &fields), Ok(saved), "{text} {name} {spelled}");
        }
    }
}

#[test]
fn another_encoding_does_not_hide_the_separator() {
    let (content, fields) = (b"id;name\n1;M\xfcller\n", fields(&[("id", Integer), ("name", Text)]));
    let error = load("a.csv", content, "", &fields).unwrap_err().to_string();
    assert!(error.contains("ENCODING") && error.contains("line 2"), "{error}");
    assert_eq!(load("a.csv", content, "encoding=win1252", &fields).unwrap(), ["1|Müller"]);
}
