use std::path::Path;

use crate::Direction::{From, To};
use crate::fixture::options;

#[test]
fn an_option_that_would_not_be_honoured_is_refused_by_name() {
    let cases = [
        ("delimeter=;", From, None, "42601", "\"delimiter\""),
        ("on_conflcit=update", From, None, "42601", "\"on_conflict\""),
        ("header header", From, None, "42601", "redundant"),
        ("header=maybe", From, None, "42601", "Boolean"),
        ("header=match", To, None, "0A000", "match"),
        ("on_error=ignore", From, None, "0A000", "ON_ERROR"),
        ("on_error=skip", From, None, "22023", "'reject'"),
        ("on_error=reject", From, Some("a.parquet"), "0A000", "parquet"),
        ("reject_limit=5", From, None, "22023", "ON_ERROR"),
        ("decimal=,", From, None, "0A000", "only for a file"),
        ("decimal=,", To, Some("a.csv"), "0A000", "COPY FROM"),
        ("date_order=dym", From, Some("a.csv"), "22023", "'DMY'"),
        ("header=false header_row=2", From, Some("a.csv"), "22023", "contradicts"),
        ("header_row=0", From, Some("a.csv"), "22023", "from 1"),
        ("sheet=a", From, Some("a.csv"), "0A000", "SHEET"),
        ("format=binary null=x", From, None, "42601", "BINARY"),
        ("format=cvs", From, None, "22023", "cvs"),
        ("format=parquet", From, None, "0A000", "STDIN"),
        ("", From, Some("a.XLS"), "0A000", "xls"),
        ("header", To, Some("a.jsonl"), "0A000", "jsonl"),
        ("format=csv", From, Some("a.csv.zst"), "0A000", ".zst"),
        ("", From, Some("a.xlsx.gz"), "0A000", "gzip"),
        ("", From, Some("inbox/*"), "22023", "format"),
        ("header", From, Some("a.parquet"), "0A000", "HEADER"),
        ("quote='", From, None, "0A000", "CSV mode"),
        ("format=csv force_quote=*", From, None, "0A000", "COPY TO"),
        ("format=csv force_null=a", From, None, "22023", "list of column names"),
        ("delimiter=§", From, None, "0A000", "one-byte"),
        ("delimiter=n", From, None, "22023", "cannot be"),
        ("format=csv delimiter=\"", From, None, "22023", "different"),
        ("format=csv null=a,b", From, None, "0A000", "NULL specification"),
        ("encoding=klingon", From, None, "22023", "klingon"),
        ("encoding=latin1", To, None, "0A000", "latin1"),
    ];
    for (spelled, direction, path, state, named) in cases {
        let error = options(spelled, direction, path.map(Path::new)).unwrap_err();
        assert!(error.state().code() == state && error.message().contains(named), "{spelled} {path:?}: {error:?}");
    }
}

#[test]
fn postgresqls_names_for_encodings_are_known() {
    for name in
        ["UTF8", "utf-8", "LATIN1", "LATIN9", "WIN1252", "windows-1250", "ISO_8859_5", "SJIS", "EUC_JP", "UTF16"]
    {
        assert!(options(&format!("encoding={name}"), From, None).is_ok(), "{name}");
    }
}
