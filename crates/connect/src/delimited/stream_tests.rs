use std::io::{self, Cursor, Read};

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use tricklehouse_types::SqlType::*;
use tricklehouse_types::{ColumnBuilder, Result, SqlState, Value};

use crate::batch::{MAX_BYTES, MAX_ROW_BYTES};
use crate::fixture::{Trickle, fields, options, rows, target};
use crate::{Batches, Direction, Field, RowEncoder, read_stream};

fn pair() -> Vec<Field> {
    fields(&[("a", Text), ("b", Text)])
}

fn open(input: impl Read + Send + 'static, spelled: &str, fields: &[Field]) -> Result<Batches> {
    read_stream(Box::new(input), target(fields), &options(spelled, Direction::From, None)?)
}

fn load(data: impl AsRef<[u8]>, spelled: &str, fields: &[Field]) -> Result<Vec<String>> {
    let input = || Cursor::new(data.as_ref().to_vec());
    let whole = rows(open(input(), spelled, fields)?, fields);
    assert_eq!(whole, rows(open(Trickle(input()), spelled, fields)?, fields));
    whole
}

#[test]
fn cells_are_split_as_postgresql_splits_them() {
    let cases: &[(&str, &str, &[&str])] = &[
        ("", "a\t\\N\n\t\\\\N", &["a|null", "|\\N"]),
        ("", "\\t\\n\\101\\x41\\xg\\q\t\\\t\\\n.\r\n", &["\t\nAAxgq|\t\n."]),
        ("", "\\303\\251\tb\n\\.\nignored", &["é|b"]),
        ("delimiter=| null=", "a|\rb|c\r", &["a|null", "b|c"]),
        ("format=csv", ",\"\"\r\n\"a\r\nb\",\"c\"\"d\"\r\n", &["null|", "a\r\nb|c\"d"]),
        ("format=csv", "a\"b,c\"d, \"e\" \n\\.\n", &["ab,cd| e "]),
        ("format=csv quote=' escape=\\", "'a\\'b\\\\','c\\d'\n", &["a'b\\|c\\d"]),
        ("format=csv force_null=(a) force_not_null=(b)", "\"\",\n", &["null|"]),
        ("format=csv header", "b,a\n1,2\n", &["1|2"]),
        ("format=csv header=match", "a,b\n1,2\n", &["1|2"]),
        ("format=csv", "a,b\n", &["a|b"]),
        ("format=csv", "", &[]),
    ];
    for (spelled, data, expected) in cases {
        assert_eq!(load(data, spelled, &pair()).unwrap(), *expected, "{data:?}");
    }
    assert_eq!(load(b"caf\xe9\t\x80", "encoding=WIN1252", &pair()).unwrap(), ["café|€"]);
}

#[test]
fn a_malformed_line_is_refused_as_postgresql_refuses_it() {
    let cases: &[(&str, &[u8], &str, &str)] = &[
        ("", b"a\tb\tc\n", "22P04", "extra data after last expected column"),
        ("", b"a\tb\n\n", "22P04", "missing data for column \"b\""),
        ("", b"a\tb\nc\td\r\n", "22P04", "literal carriage return found in data"),
        ("", b"a\t\\.x\n", "22P04", "end-of-copy marker corrupt"),
        ("", b"a\t\\377\n", "22021", "invalid byte sequence for encoding \"UTF8\": 0xff"),
        ("", b"a\t\\0\n", "22021", "invalid byte sequence for encoding \"UTF8\": 0x00"),
        ("format=csv", b"a,b\r\nc,d\n", "22P04", "unquoted newline found in data"),
        ("format=csv", b"a,\"b\n", "22P04", "unterminated CSV quoted field"),
        (
            "format=csv header=match",
            b"a,B\n",
            "22P04",
            "column name mismatch in header line field 2: got \"B\", expected \"b\"",
        ),
        ("format=csv force_null=(c)", b"", "42P10", "FORCE_NULL column \"c\" not referenced by COPY"),
    ];
    for (spelled, data, state, message) in cases {
        let error = load(data, spelled, &pair()).unwrap_err();
        assert_eq!((error.state().code(), error.message()), (*state, *message));
    }
}

#[test]
fn a_bad_value_names_its_line_and_column() {
    let fields = fields(&[("note", Text), ("amount", Decimal { precision: 5, scale: 2 })]);
    let error = load("\"two\nlines\",1\nc,x\n", "format=csv", &fields).unwrap_err();
    assert_eq!(error.state().code(), "22P02");
    assert_eq!(error.context(), Some("COPY t, line 3, column amount: \"x\""));
}

#[test]
fn a_failure_of_the_client_after_the_end_marker_fails_the_copy() {
    struct Cancelled;
    impl Read for Cancelled {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other(SqlState::QUERY_CANCELED.error("COPY from stdin failed")))
        }
    }
    let batches = open(Cursor::new("a\tb\n\\.\n").chain(Cancelled), "", &pair()).unwrap();
    assert_eq!(rows(batches, &pair()).unwrap_err().state(), SqlState::QUERY_CANCELED);
}

#[test]
fn an_endless_line_is_refused_at_the_limit() {
    let input = Cursor::new("a,\"").chain(io::repeat(b'x')).take(2 * MAX_ROW_BYTES as u64);
    assert_eq!(rows(open(input, "format=csv", &pair()).unwrap(), &pair()).unwrap_err().state().code(), "54000");
}

#[test]
fn batches_are_bounded_in_rows_and_bytes_and_waste_no_capacity() {
    let read =
        |line: String, count| open(Cursor::new(line.repeat(count)), "", &pair()).unwrap().map(|it| it.unwrap().columns);
    let narrow: Vec<_> = read("a\tmore than twelve bytes\n".into(), 2 * 8192 + 1).collect();
    assert_eq!(narrow.iter().map(|columns| columns[0].len()).collect::<Vec<_>>(), [8192, 8192, 1]);
    assert!(narrow[2][1].get_buffer_memory_size() < 100);
    assert_eq!(read("a\tb\n".into(), 8192).count(), 1);

    let wide = read(format!("a\t{}\n", "x".repeat(MAX_BYTES / 2)), 3);
    assert_eq!(wide.map(|columns| columns[0].len()).collect::<Vec<_>>(), [2, 1]);
}

fn encode(cells: &[Vec<Option<String>>], spelled: &str, fields: &[Field]) -> Vec<u8> {
    let column = |cells: &Vec<Option<String>>| {
        let mut builder = ColumnBuilder::new(Text, 0);
        cells.iter().for_each(|cell| builder.push(&Value::from(cell.as_deref())).unwrap());
        builder.finish()
    };
    let mut encoder = RowEncoder::new(fields.to_vec(), &options(spelled, Direction::To, None).unwrap()).unwrap();
    let lines = encoder.encode(&cells.iter().map(column).collect::<Vec<_>>()).unwrap();
    assert_eq!(lines.len(), cells[0].len() + usize::from(spelled.contains("header")));
    lines.into_iter().flatten().collect()
}

#[test]
fn lines_are_spelled_as_postgresql_spells_them() {
    let cells = [vec![None, Some("a\tb\\\n".into())], vec![Some(String::new()), Some("c,\"d\"".into())]];
    let cases = [
        ("", "\\N\t\na\\tb\\\\\\n\tc,\"d\"\n"),
        ("format=csv header", "a,b\n,\"\"\n\"a\tb\\\n\",\"c,\"\"d\"\"\"\n"),
        ("format=csv force_quote=* escape=\\ null=-", "-,\"\"\n\"a\tb\\\\\n\",\"c,\\\"d\\\"\"\n"),
    ];
    for (spelled, expected) in cases {
        assert_eq!(String::from_utf8(encode(&cells, spelled, &pair())).unwrap(), expected);
    }
}

#[test]
fn any_text_comes_back_as_it_was_written() {
    let mut random = StdRng::seed_from_u64(1);
    let pieces = ["a", "é", " ", ",", ";", "\t", "\n", "\r", "\"", "'", "\\", "\\.", "\\N", "\x08", "NA"];
    let dialects = ["", "delimiter=; header", "format=csv", "format=csv header null=NA delimiter=; quote=' escape=\\"];
    for (spelled, width) in dialects.into_iter().flat_map(|spelled| [(spelled, 1), (spelled, 2)]) {
        let mut cell = |_| {
            let text = (0..random.random_range(0..4)).map(|_| *pieces.choose(&mut random).unwrap()).collect();
            random.random_bool(0.9).then_some(text)
        };
        let cells: Vec<Vec<Option<String>>> = (0..width).map(|_| (0..500).map(&mut cell).collect()).collect();
        let row = |row: usize| {
            cells.iter().map(|column| column[row].as_deref().unwrap_or("null")).collect::<Vec<_>>().join("|")
        };
        let fields = &pair()[..width];
        assert_eq!(
            load(encode(&cells, spelled, fields), spelled, fields).unwrap(),
            (0..500).map(row).collect::<Vec<_>>()
        );
    }
}

/// A stream that comes a byte at a time never has lines to take together, so `load` compares the two ways.
#[test]
fn lines_that_are_taken_together_give_the_rows_and_the_errors_that_they_give_one_by_one() {
    let fields =
        fields(&[("a", Integer), ("b", Varchar(Some(9))), ("c", Decimal { precision: 9, scale: 2 }), ("d", Date)]);
    let usual = [["7", "-20", "123456789"], ["x", "two words", "é"], ["1.5", "-.25", "1234567.891"], ["2024-02-29"; 3]];
    let odd = ["", "\"", "\"\"", "\\", "\\N", "\\.", ",", "\t", "\n", "\r", "\r\n", "\0", " ", "'", "x", "9"];
    let dialects = [
        ("", "\t", "", "\\N"),
        ("null=", "\t", "", ""),
        ("format=csv", ",", "\"", ""),
        ("format=csv null=x quote=' escape=\\", ",", "'", "x"),
    ];
    let (mut random, mut loaded) = (StdRng::seed_from_u64(1), 0);
    for _ in 0..3000 {
        let (spelled, delimiter, quote, null) = *dialects.choose(&mut random).unwrap();
        let (ending, mut data) = (*["\n", "\r\n"].choose(&mut random).unwrap(), String::new());
        for _ in 0..12 {
            let cells = usual.map(|choices| match (choices.choose(&mut random).unwrap(), random.random_range(0..8)) {
                (_, 0) => null.to_owned(),
                (cell, 1) => format!("{quote}{cell}{quote}"),
                (cell, _) => cell.to_string(),
            });
            data += &(cells.join(delimiter) + ending);
        }
        for _ in 0..random.random_range(0..3) {
            data.insert_str(
                data.floor_char_boundary(random.random_range(0..data.len())),
                odd.choose(&mut random).unwrap(),
            );
        }
        loaded += usize::from(load(data, spelled, &fields).is_ok());
    }
    assert!((1000..2500).contains(&loaded), "{loaded}");
}
