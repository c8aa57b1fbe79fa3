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
        ("12E3;4711", "text"),
        ("7;1e+20", "double precision"),
        ("192.168.100.200;10.100.200.123", "text"),
        ("192.168.100.200;1.500", "bigint"),
        ("99501;01234", "text"),
        ("+4712345678", "text"),
        ("1.5;2,5", "text"),
        ("1;n/a", "text"),
        ("TRUE;false", "boolean"),
        ("2026-01-02;31 Jan 2026;25/12/96", "date"),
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
    let years = "day\n26-01-31\n26-02-03\n";
    assert!(describe("a.csv", years, "").unwrap_err().to_string().contains("DATE_ORDER 'YMD'"));
    assert_eq!(describe("a.csv", years, "date_order=ymd").unwrap(), ["day date", "2026-01-31", "2026-02-03"]);
}

#[test]
fn json_gives_every_key_a_column_and_its_strings_stay_strings() {
    let lines = "{\"Id\": 1, \"code\": \"12\", \"v\": \"a\"}\n{\"id\": 2.5, \"day\": \"2026-01-02\", \"v\": [1]}\n";
    let expected = ["id numeric(18,1), code text, v jsonb, day date", "1.0|12|\"a\"|null", "2.5|null|[1]|2026-01-02"];
    assert_eq!(describe("a.jsonl", lines, "").unwrap(), expected);
}

#[test]
fn keys_that_differ_in_an_underscore_are_two_columns() {
    assert_eq!(describe("a.jsonl", "{\"a_b\": 1, \"aB\": 2}\n", "").unwrap(), ["a_b bigint, ab bigint", "1|2"]);
}

#[test]
fn a_title_with_separators_is_not_the_headings() {
    let (two, three) = (["name text, amount bigint", "a|2"], "id bigint, name text, amount numeric(18,1)");
    let cases = [
        ("Prepared by,Ann\n\nname,amount\na,2\n", two),
        ("By:,Ann\nOn:,2026-01-31\nname,amount\na,2\n", two),
        ("Sales, January\nname,amount\na,2\n", two),
        ("name,amount\n\na,2\n", two),
        ("Sales, January\nid;name;amount\n1;a;2,5\n", [three, "1|a|2.5"]),
        ("Exported by Ann, Finance\nid,name,amount\n1,a,2.5\n", [three, "1|a|2.5"]),
        ("Exported by Ann, Finance\na,b,c\nx,y,z\n", ["a text, b text, c text", "x|y|z"]),
    ];
    for (content, expected) in cases {
        assert_eq!(describe("a.csv", content, "").unwrap(), expected, "{content}");
    }
    let unclear = "Prepared by,Ann\n\nname,city\nBo,Oslo\n";
    assert!(describe("a.csv", unclear, "").unwrap_err().to_string().contains("HEADER_ROW 1 or HEADER_ROW 3"));
    assert_eq!(describe("a.csv", unclear, "header_row=3").unwrap(), ["name text, city text", "Bo|Oslo"]);
}
