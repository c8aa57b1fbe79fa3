use tricklehouse_types::Result;

use crate::fixture::found;

fn describe(name: &str, content: &str, spelled: &str) -> Result<Vec<String>> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), content).unwrap();
    found(&folder.path().join(name), spelled)
}

#[test]
fn a_column_gets_the_type_that_holds_all_its_values() {
    let cases = [
        ("1;-20;", "bigint"),
        ("1;2.50", "numeric(18,2)"),
        ("1.234;2,5", "numeric(18,1)"),
        ("1.234", "numeric(18,3)"),
        ("12345678901234567890", "numeric(38,0)"),
        ("1.5;2e10;NaN", "double precision"),
        ("99501;01234", "text"),
        ("+4712345678", "text"),
        ("1.5;2,5", "text"),
        ("1;n/a", "text"),
        ("TRUE;false", "boolean"),
        ("2026-01-02;31 Jan 2026;25/12/26", "date"),
        ("2026-01-02;2026-01-02T10:00:00", "timestamp without time zone"),
        ("2026-01-02 10:00:00+01", "timestamp with time zone"),
        ("10:30;23:59:59", "time without time zone"),
        ("13/1/2026;1/13/2026", "text"),
        ("3/4/2026;soon", "text"),
        ("1.2.3;2.10.4", "text"),
        ("2024-01-15-01", "text"),
        (";", "text"),
    ];
    for (cells, expected) in cases {
        let lines: String = cells.split(';').map(|cell| format!("x,\"{cell}\"\n")).collect();
        assert_eq!(
            describe("a.csv", &format!("k,c\n{lines}"), "").unwrap()[0],
            format!("k text, c {expected}"),
            "{cells}"
        );
    }
}

#[test]
fn a_file_is_found_to_have_the_same_table_however_it_was_saved() {
    let expected = [
        "order_id bigint, zip text, amount numeric(18,1), day date",
        "1|0123|1234.5|2026-04-03",
        "2|9|null|2026-12-25",
    ];
    for content in [
        "order_id,zip,amount,day\n1,0123,1234.5,2026-04-03\n2,9,,2026-12-25\n",
        "\u{feff}Sales, by day\r\n\r\nOrder Id;ZIP;Amount;Day;\r\n1;0123;1.234,5;3.4.2026;\r\n;;;;\r\n2;9;;25.12.2026;\r\n",
        "By:\tAnn\tLee\n\n\torder_id\tzip\tamount\tday\n\t1\t0123\t1,234.5\t4/3/2026\n\t2\t9\t\t12/25/2026\n",
    ] {
        assert_eq!(describe("a.csv", content, "").unwrap(), expected, "{content}");
    }
}

#[test]
fn no_row_of_data_is_taken_for_a_title_or_for_headings() {
    let cases: [(&str, &[&str]); 4] = [
        ("1,,\n2,a,b\n", &["column1 bigint, column2 text, column3 text", "1|null|null", "2|a|b"]),
        (",a\n0,x\n", &["column1 bigint, a text", "0|x"]),
        ("a,A,\nx,y,z\n", &["a text, a_2 text, column3 text", "x|y|z"]),
        ("tags\na;b\nc;d\n", &["tags text", "a;b", "c;d"]),
    ];
    for (content, expected) in cases {
        assert_eq!(describe("a.csv", content, "").unwrap(), expected);
    }
}

#[test]
fn an_ambiguous_column_is_named_with_its_option() {
    let error = describe("a.csv", "id,day\n1,3/4/2026\n", "").unwrap_err().to_string();
    assert!(["\"day\"", "DATE_ORDER", "line 2"].iter().all(|words| error.contains(words)), "{error}");
    assert_eq!(describe("a.csv", "id,day\n1,3/4/2026\n", "date_order=dmy").unwrap()[1], "1|2026-04-03");
}

#[test]
fn json_gives_every_key_a_column_and_its_strings_stay_strings() {
    let lines = "{\"Id\": 1, \"code\": \"12\", \"v\": \"a\"}\n{\"id\": 2.5, \"day\": \"2026-01-02\", \"v\": [1]}\n";
    let expected = ["id numeric(18,1), code text, v jsonb, day date", "1.0|12|\"a\"|null", "2.5|null|[1]|2026-01-02"];
    assert_eq!(describe("a.jsonl", lines, "").unwrap(), expected);
}
