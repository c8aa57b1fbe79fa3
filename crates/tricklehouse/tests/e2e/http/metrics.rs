//! `GET /metrics`, and the interface's own description.

use super::client::{BASIC, Site, curl};
use crate::rig::pair::Pair;
use crate::rig::session::assert_says;

#[track_caller]
fn value(metrics: &str, name: &str) -> f64 {
    let found = metrics.lines().find_map(|line| line.strip_prefix(&format!("tricklehouse_{name} ")));
    found.unwrap_or_else(|| panic!("no {name} in {metrics}")).parse().unwrap()
}

#[test]
fn metrics_follow_the_warehouse_and_escape_its_names() {
    let site = Site::start(&["--memory", "512MB"], "CREATE TABLE \"a\"\"\\\nb\" AS SELECT 1 UNION SELECT 2");
    let before = site.get("/metrics", &["-H", BASIC]).succeeded();
    assert_eq!(value(&before, r#"table_rows{schema="public",table="a\"\\\nb"}"#), 2.0);
    assert_eq!(value(&before, "memory_budget_bytes"), f64::from(512 << 20));
    assert!(value(&before, "memory_resident_bytes") > 1e6);
    assert_eq!(value(&before, "connections"), 2.0);

    site.sql.run("CREATE TABLE t (n int)");
    let after = site.get("/metrics", &["-H", BASIC]).succeeded();
    assert_eq!(value(&after, "commits_total"), value(&before, "commits_total") + 1.0);
    assert!(value(&after, "statements_total") > value(&before, "statements_total"));
}

#[test]
fn metrics_have_each_sources_state_and_lag() {
    let pair = Pair::mirroring("CREATE TABLE t (id int PRIMARY KEY)", "");
    pair.set("paused = true");
    let metrics = curl(&format!("{}/metrics", pair.served.http), &["-H", BASIC], None).succeeded();
    assert_eq!(value(&metrics, r#"source_state{source="shop",state="paused"}"#), 1.0);
    assert_eq!(value(&metrics, r#"source_state{source="shop",state="streaming"}"#), 0.0);
    assert!(value(&metrics, r#"source_lag_seconds{source="shop"}"#) >= 0.0);

    pair.mirror.run("CREATE USER outsider PASSWORD 'pw'");
    let metrics = curl(&format!("{}/metrics", pair.served.http), &["-u", "outsider:pw"], None).succeeded();
    assert!(!metrics.contains("shop"), "{metrics}");
}

#[test]
fn all_that_the_description_lists_is_there_and_on_its_page() {
    let site = Site::start(&[], "CREATE TABLE t (n int)");
    let (document, page) =
        (site.get("/openapi.json", &["-H", BASIC]).json(), site.get("/docs", &["-H", BASIC]).succeeded());
    for (path, methods) in document["paths"].as_object().unwrap() {
        for method in methods.as_object().unwrap().keys().map(|method| method.to_uppercase()) {
            let status = site.get(&path.replace("{name}", "t"), &["-H", BASIC, "-X", &method]).status;
            assert_eq!(status, if method == "GET" { 200 } else { 415 }, "{method} {path}");
            assert_says(&page, &[&format!("<h2>{method} {path}</h2>")]);
        }
    }
    let upload = &document["paths"]["/v1/tables/{name}"]["post"];
    for content_type in upload["requestBody"]["content"].as_object().unwrap().keys() {
        assert_ne!(site.post("/v1/tables/t", &["-H", &format!("Content-Type: {content_type}")], "").status, 415);
    }
    assert!(!page.contains("<script") && !page.contains("src="));
}
