//! Who gets in, and over what.

use super::client::{BASIC, JSON, Site, curl};
use crate::rig::certificates::Authority;
use crate::rig::process::Run;
use crate::rig::program::{Served, serve};
use crate::rig::session::assert_says;

#[test]
fn only_health_needs_no_login_and_every_wrong_one_looks_alike() {
    let site = Site::start(&[], "");
    assert_eq!(site.get("/health", &[]).json()["status"], "ok");
    for path in ["/metrics", "/docs", "/openapi.json", "/v1/sql", "/v1/tables/t"] {
        let reply = site.get(path, &["-X", if path.starts_with("/v1") { "POST" } else { "GET" }]);
        reply.failed(401, "28000");
        assert_says(&reply.head, &["www-authenticate: basic"]);
    }
    site.query("SELECT 1", &[]).succeeded();
    let wrong = site.query("SELECT 1", &["-u", "admin:open-sesam"]).failed(401, "28P01");
    for arguments in [
        ["-u", "nobody:open-sesame"],
        ["-u", "admin:"],
        ["-H", "Authorization: Basic !"],
        ["-H", "Authorization: Bearer open-sesame"],
    ] {
        assert_eq!(site.query("SELECT 1", &arguments).failed(401, "28P01"), wrong);
    }
    site.get("/v2", &[]).failed(404, "42704");
    site.get("/v1/sql", &["-H", BASIC]).failed(405, "0A000");
}

#[test]
fn nothing_that_another_site_can_make_a_browser_send_is_run() {
    let site = Site::start(&[], "CREATE TABLE t (n int)");
    for content_type in
        ["", "text/plain", "text/plain; application/json", "application/x-www-form-urlencoded", "multipart/form-data"]
    {
        let header = ["-H", &format!("Content-Type:{content_type}")];
        assert_eq!(site.post("/v1/sql", &header, r#"{"sql": "INSERT INTO t VALUES (1)"}"#).status, 415);
        assert_eq!(site.post("/v1/tables/t", &header, "1\n").status, 415);
    }
    let preflight = site.get("/v1/sql", &["-X", "OPTIONS", "-H", "Origin: http://localhost", "-H", JSON]);
    assert!(preflight.status >= 400 && !preflight.head.contains("access-control"), "{}", preflight.head);
    site.sql.expect("SELECT count(*) FROM t", "0");
}

#[test]
fn http_follows_the_sql_ports_rules_for_tls() {
    let authority = Authority::named("ours");
    authority.issue("server", "warehouse", "IP:127.0.0.1");
    for (flags, plain_status) in [(&[][..], 400), (&["--allow-unencrypted"], 200)] {
        let served = Served::start_with(|data| {
            let mut command = serve(data);
            command.args(["--tls-cert", &authority.path("server.crt"), "--tls-key", &authority.path("server.key")]);
            command.args(flags);
            command
        });
        let arguments = ["--cacert", &authority.path("root.crt"), "-H", BASIC, "-H", JSON];
        let ask =
            |site: &str| curl(&format!("{site}/v1/sql"), &arguments, Some(br#"{"sql": "SELECT repeat('x', 900000)"}"#));
        assert!(served.http.starts_with("https://"));
        assert_eq!(ask(&served.http).json()["rows"][0][0].as_str().unwrap().len(), 900_000);
        assert_eq!(ask(&served.http.replace("https", "http")).status, plain_status);
    }
}

#[test]
fn an_address_that_is_exposed_or_taken_is_refused() {
    let (served, folder) = (Served::start(), tempfile::tempdir().unwrap());
    serve(folder.path()).args(["--http-addr", "0.0.0.0:0"]).run().failed_with("--allow-unencrypted");
    let taken = served.http.trim_start_matches("http://");
    assert_eq!(serve(folder.path()).args(["--http-addr", taken]).run().failed_with(taken), "");
}
