use std::sync::Arc;

use arrow::array::*;
use arrow::datatypes::{Int8Type, Int64Type, IntervalDayTime, i256};
use arrow::ipc::writer::{FileWriter as ArrowFileWriter, StreamWriter};
use parquet::arrow::ArrowWriter;
use tricklehouse_types::SqlType::{self, *};
use tricklehouse_types::{ColumnBuilder, Value};

use crate::fixture::{fields, load, open, options, rows, shown};
use crate::{Direction, FileWriter};

const MONEY: SqlType = Decimal { precision: 5, scale: 2 };

fn parquet(columns: &[(&str, ArrayRef)]) -> Vec<u8> {
    let rows = RecordBatch::try_from_iter(columns.iter().cloned()).unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), rows.schema(), None).unwrap();
    writer.write(&rows).unwrap();
    writer.into_inner().unwrap()
}

fn arrow(columns: &[(&str, ArrayRef)]) -> Vec<u8> {
    let rows = RecordBatch::try_from_iter(columns.iter().cloned()).unwrap();
    let mut writer = StreamWriter::try_new(Vec::new(), &rows.schema()).unwrap();
    writer.write(&rows).unwrap();
    writer.into_inner().unwrap()
}

fn both(columns: &[(&str, ArrayRef)]) -> [(&'static str, Vec<u8>); 2] {
    [("a.parquet", parquet(columns)), ("a.arrow", arrow(columns))]
}

fn numbers(values: impl IntoIterator<Item = i64>) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(values))
}

#[test]
fn every_type_comes_back_from_every_format() {
    let samples = [
        (Boolean, "t"),
        (SmallInt, "-32768"),
        (Integer, "7"),
        (BigInt, "9223372036854775807"),
        (Real, "NaN"),
        (Double, "0.1"),
        (MONEY, "-999.99"),
        (Numeric, "0.33333333333333333333"),
        (Text, "two\nlines, \"quoted\""),
        (Varchar(Some(2)), ""),
        (Char(3), "é"),
        (Bytea, "\\x00ff"),
        (Date, "0044-03-15 BC"),
        (Time, "24:00"),
        (Timestamp, "9999-12-31 23:59:59.999999"),
        (TimestampTz, "2024-01-02 03:04+05"),
        (Interval, "-1 mon 2 days 00:00:00.000003"),
        (Date.array().unwrap(), "[0:1][1:1]={{-infinity},{NULL}}"),
        (SqlType::TEXT_ARRAY, r#"{"a,\"b\\",""}"#),
        (Uuid, "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
        (Json, "{\"a\":\n\t1.0 }"),
        (Jsonb, r#"{"a\n": [1.50, "\""]}"#),
        (Date, "infinity"),
        (Timestamp, "-infinity"),
        (TimestampTz, "infinity"),
    ];
    let fields: Vec<_> =
        samples.iter().zip(0..).flat_map(|((sql_type, _), at)| fields(&[(&format!("c{at}"), *sql_type)])).collect();
    let columns = samples.map(|(sql_type, text)| {
        let mut builder = ColumnBuilder::new(sql_type, 2);
        builder.push(&sql_type.parse_text(text).unwrap()).unwrap();
        builder.push(&Value::Null).unwrap();
        builder.finish()
    });
    let folder = tempfile::tempdir().unwrap();
    for name in ["a.parquet", "a.csv", "a.tsv", "a.txt"] {
        let path = folder.path().join(name);
        // A line of only separators would be an empty row, and not a row of NULLs.
        let spelled = if name.ends_with("sv") { "null=NA" } else { "" };
        let options = options(spelled, Direction::To, Some(&path)).unwrap();
        let mut writer = FileWriter::create(&path, fields.clone(), &options).unwrap();
        writer.write(&columns).unwrap();
        writer.finish().unwrap();
        let batches = open(&path, spelled, &fields).unwrap();
        assert_eq!(rows(batches, &fields).unwrap(), shown(&columns, &fields), "{name}");
    }
}

#[test]
fn a_list_becomes_an_array() {
    let lists = [Some(vec![Some(1), None]), None, Some(vec![]), Some(vec![Some(40_000)])];
    let lists: ArrayRef = Arc::new(LargeListArray::from_iter_primitive::<Int64Type, _, _>(lists));
    let mut texts = ListBuilder::new(StringBuilder::new());
    texts.append_value([Some("a b"), None]);
    let texts: ArrayRef = Arc::new(texts.finish());
    let read = |column: &ArrayRef, to| {
        let rows = load("a.parquet", parquet(&[("cell", column.clone())]), "", &fields(&[("cell", to)]));
        rows.map_or_else(|error| error.state().code().into(), |rows| rows.join(" "))
    };
    assert_eq!(read(&lists, Integer.array().unwrap()), "{1,NULL} null {} {40000}");
    assert_eq!(read(&lists, SmallInt.array().unwrap()), "22003");
    assert_eq!(read(&lists, Integer), "42804");
    assert_eq!(read(&texts, SqlType::TEXT_ARRAY), r#"{"a b",NULL}"#);
}

#[test]
fn a_value_is_converted_exactly_or_refused_with_its_column() {
    let decimal =
        |digits, scale| Arc::new(Decimal128Array::from(vec![digits]).with_precision_and_scale(9, scale).unwrap());
    let wide = Decimal256Array::from(vec![i256::from(1500)]).with_precision_and_scale(50, 3).unwrap();
    let cases: Vec<(ArrayRef, SqlType, &str)> = vec![
        (numbers([7]), SmallInt, "7"),
        (numbers([40_000]), SmallInt, "22003"),
        (numbers([(1 << 53) + 1]), Double, "22000"),
        (numbers([7]), Date, "42804"),
        (Arc::new(UInt64Array::from(vec![7])), BigInt, "7"),
        (Arc::new(UInt64Array::from(vec![u64::MAX])), BigInt, "22003"),
        (Arc::new(Float64Array::from(vec![2_f64.powi(60)])), BigInt, "1152921504606846976"),
        (Arc::new(Float64Array::from(vec![1.5])), Integer, "22000"),
        (Arc::new(Float64Array::from(vec![0.1])), MONEY, "0.10"),
        (Arc::new(Float64Array::from(vec![0.125])), MONEY, "22000"),
        (Arc::new(Float64Array::from(vec![f64::NAN])), MONEY, "0A000"),
        (decimal(1500, 3), MONEY, "1.50"),
        (decimal(1505, 3), MONEY, "22000"),
        (decimal(100_000, 2), MONEY, "22003"),
        (decimal(-500, 2), Integer, "-5"),
        (Arc::new(wide), MONEY, "1.50"),
        (Arc::new(StringArray::from(vec!["abc"])), Varchar(Some(2)), "22001"),
        (Arc::new(StringArray::from(vec!["ab "])), Varchar(Some(2)), "ab"),
        (Arc::new(StringArray::from(vec!["a\0"])), Text, "22021"),
        (Arc::new(StringArray::from(vec!["longer than a view\0"])), Text, "22021"),
        (Arc::new(StringArray::from(vec!["twelve byte\0"])), Text, "22021"),
        (Arc::new(StringArray::from(vec!["é"])), Varchar(Some(1)), "é"),
        (Arc::new(StringArray::from(vec!["{"])), Json, "22P02"),
        (Arc::new(TimestampMicrosecondArray::from(vec![i64::MIN + 1])), Timestamp, "22008"),
        (Arc::new(StringArray::from(vec!["1.005"])), MONEY, "22000"),
        (Arc::new(LargeStringArray::from(vec!["3/4/2026"])), Date, "22007"),
        (Arc::new(StringArray::from(vec!["{1.005}"])), MONEY.array().unwrap(), "22000"),
        (Arc::new(StringArray::from(vec!["{3/4/2026}"])), Date.array().unwrap(), "22007"),
        (Arc::new(DictionaryArray::<Int8Type>::from_iter(["a"])), Text, "a"),
        (Arc::new(BinaryArray::from_vec(vec![b"\xff"])), Text, "22021"),
        (Arc::new(FixedSizeBinaryArray::try_from_iter([b"ab"].into_iter()).unwrap()), Bytea, "\\x6162"),
        (Arc::new(NullArray::new(1)), Date, "null"),
        (Arc::new(Date32Array::from(vec![i32::MIN + 1])), Date, "22008"),
        (Arc::new(Date32Array::from(vec![i32::MIN])), Timestamp, "-infinity"),
        (
            Arc::new(FixedSizeBinaryArray::try_from_iter([[0xab; 16]].into_iter()).unwrap()),
            Uuid,
            "abababab-abab-abab-abab-abababababab",
        ),
        (Arc::new(Date64Array::from(vec![86_400_000])), Date, "1970-01-02"),
        (Arc::new(TimestampNanosecondArray::from(vec![1000])), Timestamp, "1970-01-01 00:00:00.000001"),
        (Arc::new(TimestampNanosecondArray::from(vec![1001])), Timestamp, "22008"),
        (Arc::new(TimestampMillisecondArray::from(vec![i64::MAX])), Timestamp, "22008"),
        (Arc::new(TimestampSecondArray::from(vec![60]).with_timezone("+02:00")), TimestampTz, "1970-01-01 00:01:00+00"),
        (Arc::new(TimestampSecondArray::from(vec![60])), Date, "22000"),
        (Arc::new(Time32MillisecondArray::from(vec![1500])), Time, "00:00:01.5"),
        (Arc::new(DurationSecondArray::from(vec![90])), Interval, "00:01:30"),
        (Arc::new(IntervalDayTimeArray::from(vec![IntervalDayTime::new(1, 0)])), Interval, "42804"),
    ];
    for (column, sql_type, expected) in cases {
        for (name, file) in both(&[("cell", column.clone())]) {
            let outcome = match load(name, file, "", &fields(&[("cell", sql_type)])) {
                Ok(rows) => rows.concat(),
                Err(error) => {
                    assert!(error.to_string().contains("cell"), "{error}");
                    error.state().code().into()
                }
            };
            assert_eq!(outcome, expected, "{column:?} as {sql_type} in {name}");
        }
    }
}

#[test]
fn columns_are_matched_by_name() {
    let file = parquet(&[("B", numbers(0..9000)), ("__index_level_0__", numbers(0..9000)), ("a", numbers(1..9001))]);
    let copy = |names: &[&str]| {
        load("a.parquet", &file, "", &fields(&names.iter().map(|name| (*name, BigInt)).collect::<Vec<_>>()))
    };
    assert_eq!(copy(&["a", "b"]).unwrap(), (0..9000).map(|b| format!("{}|{b}", b + 1)).collect::<Vec<_>>());
    assert_eq!(copy(&["a", "b", "c"]).unwrap_err().message(), "the file has no column \"c\"");
    assert_eq!(copy(&["a"]).unwrap_err().message(), "the file's column \"B\" is not one of the columns to copy");
}

#[test]
fn an_error_names_its_row_however_the_rows_are_batched() {
    let texts = StringArray::from_iter((1..=20_000).map(|row| (row % 3 > 0).then(|| "x".repeat(1 + row / 19_999))));
    for (name, file) in both(&[("a", numbers(0..20_000)), ("b", Arc::new(texts))]) {
        let copy = |length| load(name, &file, "", &fields(&[("a", BigInt), ("b", Varchar(Some(length)))]));
        assert_eq!(copy(2).unwrap()[19_997..], ["19997|null", "19998|xx", "19999|xx"]);
        assert!(copy(1).unwrap_err().to_string().contains("row 19999, column b"), "{name}");
    }
}

#[test]
fn a_null_among_the_values_of_a_dictionary_stays_null() {
    let values = Arc::new(StringArray::from(vec![Some("a"), None]));
    let texts: ArrayRef = Arc::new(DictionaryArray::new(Int8Array::from(vec![0, 1]), values));
    let element =
        Arc::new(arrow::datatypes::Field::new_list_field(arrow::array::Array::data_type(&texts).clone(), true));
    let list = ListArray::new(element, arrow::buffer::OffsetBuffer::from_lengths([2, 0]), texts.clone(), None);
    let (file, types) = (arrow(&[("a", texts), ("b", Arc::new(list))]), [("a", Text), ("b", SqlType::TEXT_ARRAY)]);
    assert_eq!(load("a.arrow", file, "", &fields(&types)).unwrap(), ["a|{a,NULL}", "null|{}"]);
}

#[test]
fn an_arrow_file_is_read_and_two_streams_in_one_are_refused() {
    let (batch, fields) = (RecordBatch::try_from_iter([("a", numbers(0..2))]).unwrap(), fields(&[("a", BigInt)]));
    let mut writer = ArrowFileWriter::try_new(Vec::new(), &batch.schema()).unwrap();
    writer.write(&batch).unwrap();
    writer.write(&batch).unwrap();
    assert_eq!(load("a.arrow", writer.into_inner().unwrap(), "", &fields).unwrap(), ["0", "1", "0", "1"]);
    let error = load("a.arrow", arrow(&[("a", numbers(0..2))]).repeat(2), "", &fields).unwrap_err();
    assert!(error.message().ends_with("data follows the end of its stream"), "{error}");
    let endless = arrow(&[("a", Arc::new(NullArray::new(1 << 27)))]);
    assert_eq!(load("a.arrow", endless, "", &fields).unwrap_err().state().code(), "54000");
}

#[test]
fn a_damaged_file_never_panics_or_loses_rows() {
    let fields = fields(&[("a", BigInt), ("b", Text)]);
    let texts = DictionaryArray::<Int8Type>::from_iter([Some("x"), None, Some("y")]);
    for (name, file) in both(&[("a", numbers(0..3)), ("b", Arc::new(texts))]) {
        for at in 0..file.len() {
            assert_eq!(load(name, &file[..at], "", &fields).unwrap_err().state().code(), "22P04");
            let mut flipped = file.clone();
            flipped[at] ^= 1 << (at % 8);
            if let Ok(rows) = load(name, flipped, "", &fields) {
                assert_eq!(rows.len(), 3, "byte {at} of {name}");
            }
        }
    }
}
