use tricklehouse_types::SqlType::*;

use crate::fixture::{fields, load, save};

#[test]
fn rows_are_written_as_objects_and_come_back_exactly() {
    let (folder, grid) = (tempfile::tempdir().unwrap(), Text.array().unwrap());
    let fields =
        fields(&[("n", Numeric), ("f", Double), ("a \"b\"", Text), ("ok", Boolean), ("j", Jsonb), ("g", grid)]);
    let text = "12345678901234567890.123\tNaN\tx\\n\"é\tt\t\"s\"\t{{a,NULL},{\"\\\\\"\",b}}\n\\N\t1.5\t\t\\N\t{\"a\": 1}\t{}\n";
    let path = folder.path().join("a.jsonl");
    let rows = save(&path, "", text, &fields).unwrap();
    let written = std::fs::read_to_string(&path).unwrap();
    let first =
        r#"{"n":12345678901234567890.123,"f":"NaN","a \"b\"":"x\n\"é","ok":true,"j":"s","g":[["a",null],["\"","b"]]}"#;
    assert_eq!(written.lines().next(), Some(first));
    assert_eq!(load("a.ndjson", written, "", &fields).unwrap(), rows);
}

#[test]
fn keys_come_in_any_order_and_may_be_missing() {
    let lines = "\u{feff}{\"Name\":\"a\",\"id\":1.0}\r\n\r\n {\"id\": \"2\"}";
    assert_eq!(load("a.jsonl", lines, "", &fields(&[("id", Integer), ("name", Text)])).unwrap(), ["1|a", "2|null"]);
}

#[test]
fn a_bad_line_is_named_with_its_cause() {
    for (line, cause) in [
        ("[{\"id\": 1}]", "not a JSON object"),
        ("{\"id\": 1,}", "type json"),
        ("{\"id\": 1, \"ID\": 2}", "twice"),
        ("{\"other\": 1}", "\"other\""),
        ("{\"id\": 1.5}", "column id"),
    ] {
        let error = load("a.jsonl", format!("{{}}\n{line}"), "", &fields(&[("id", Integer)])).unwrap_err().to_string();
        assert!(error.contains(cause) && error.contains("line 2"), "{error}");
    }
}
