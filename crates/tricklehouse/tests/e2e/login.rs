//! Who gets in, and what those who do not are told.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use rustix::process::Signal;
use tricklehouse_server::{Limits, OWNER_PARAMETER, Server};
use tricklehouse_warehouse::{Options, Warehouse};

use crate::rig::driver::connect;
use crate::rig::program::{PASSWORD, Served, serve};
use crate::rig::raw::Raw;

const REFUSED: &str = "FATAL 28P01; closed";

fn log_in(served: &Served, parameters: &[(&str, &str)], password: &str) -> String {
    Raw::connect(served.address).log_in(parameters, password)
}

#[tokio::test]
async fn an_unknown_user_fails_exactly_as_a_wrong_password_does() {
    let served = Served::start();
    for user in ["admin", "nobody"] {
        let error = connect(&format!("postgres://{user}:wrong@{}/main", served.address)).await.unwrap_err();
        let error = error.as_db_error().unwrap();
        assert_eq!(error.code().code(), "28P01");
        assert_eq!(error.message(), format!("password authentication failed for user \"{user}\""));
    }
    assert_eq!(log_in(&served, &[("user", "nobody")], PASSWORD), REFUSED);
}

#[test]
fn an_unknown_user_has_a_salt_like_a_real_one_even_after_a_restart() {
    let salt = |served: &Served, user| {
        let mut raw = Raw::connect(served.address);
        raw.log_in(&[("user", user)], "wrong");
        raw.salt
    };
    let mut served = Served::start();
    let before = salt(&served, "nobody");
    assert_eq!(before.len(), salt(&served, "admin").len());
    assert_ne!(before, salt(&served, "somebody"));
    served.stop(Signal::TERM);
    served.start_again();
    assert_eq!(before, salt(&served, "nobody"));
}

#[test]
fn only_a_client_with_the_password_learns_that_a_database_is_missing() {
    let served = Served::start();
    let parameters = [("user", "admin"), ("database", "other")];
    assert_eq!(log_in(&served, &parameters, "wrong"), REFUSED);
    assert_eq!(log_in(&served, &parameters, PASSWORD), "FATAL 3D000; closed");
    assert_eq!(log_in(&served, &[("database", "main")], PASSWORD), "FATAL 28000; closed");
}

#[test]
fn a_query_in_place_of_a_password_is_not_run() {
    let served = Served::start();
    let mut raw = Raw::connect(served.address);
    raw.packet(b"\0\x03\0\0user\0admin\0\0").start_query("CREATE TABLE t (id int)");
    assert_eq!(raw.authenticate(PASSWORD), "FATAL 08P01; closed");
    assert_eq!(served.raw().query("SELECT * FROM t"), "ERROR 42P01; ready I");
}

#[test]
fn the_owners_password_is_private_and_lasts_one_run() {
    let mut served = Served::start();
    let path = served.data().join("server-address");
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let announced = std::fs::read_to_string(&path).unwrap();
    let password = announced.lines().nth(1).unwrap();
    let as_owner = [("user", "admin"), (OWNER_PARAMETER, "on")];
    assert_eq!(log_in(&served, &as_owner, password), "ready I");
    assert_eq!(log_in(&served, &as_owner, ""), REFUSED);

    served.stop(Signal::TERM);
    assert!(!path.exists());
    served.start_again();
    assert_eq!(log_in(&served, &as_owner, password), REFUSED);
}

#[test]
fn a_generated_password_is_private_and_a_later_start_does_not_replace_it() {
    let mut served = Served::start_with(|data| {
        let mut command = serve(data);
        command.env_remove("TRICKLEHOUSE_PASSWORD");
        command
    });
    let path = served.data().join("admin-password");
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let password = std::fs::read_to_string(path).unwrap();
    served.stop(Signal::KILL);
    served.start_again();
    assert_eq!(log_in(&served, &[("user", "admin")], password.trim_end()), "ready I");
    assert_eq!(log_in(&served, &[("user", "admin")], PASSWORD), REFUSED);
}

#[test]
fn startup_parameters_and_options_become_settings_of_that_session_alone() {
    let served = Served::start();
    let mut raw = Raw::connect(served.address);
    let options = r"-c application_name=night\ load --client-min-messages=warning";
    assert_eq!(raw.log_in(&[("user", "admin"), ("options", options)], PASSWORD), "ready I");
    assert_eq!(raw.settings["application_name"], "night load");
    assert!(raw.query("SHOW client_min_messages").contains("row warning;"));
    assert_eq!(served.raw().settings["application_name"], "");

    let mut raw = Raw::connect(served.address);
    raw.log_in(&[("user", "admin"), ("application_name", "direct"), ("options", options)], PASSWORD);
    assert_eq!(raw.settings["application_name"], "direct");

    assert_eq!(log_in(&served, &[("user", "admin"), ("no_such_setting", "1")], PASSWORD), "FATAL 42704; closed");
    assert_eq!(log_in(&served, &[("user", "admin"), ("options", "-x")], PASSWORD), "FATAL 42601; closed");
}

#[test]
fn encryption_is_declined_and_a_newer_protocol_is_negotiated_down() {
    let served = Served::start();
    let mut raw = Raw::connect(served.address);
    assert_eq!(raw.packet(&[4, 210, 22, 48]).take(1), b"N");
    assert_eq!(raw.packet(&[4, 210, 22, 47]).take(1), b"N");
    raw.packet(b"\0\x03\0\x02user\0admin\0_pq_.x\0on\0\0");
    assert_eq!(raw.take(20), b"v\0\0\0\x13\0\x03\0\0\0\0\0\x01_pq_.x\0");
    assert_eq!(raw.authenticate(PASSWORD), "ready I");

    assert_eq!(Raw::connect(served.address).packet(b"\0\x02\0\0").replies(), "FATAL 0A000; closed");
}

#[test]
fn a_connection_over_the_limit_is_refused_until_another_ends() {
    let served = Served::start_with(|data| {
        let mut command = serve(data);
        command.args(["--max-connections", "2"]);
        command
    });
    let (mut first, _second) = (served.raw(), served.raw());
    assert_eq!(log_in(&served, &[("user", "admin")], PASSWORD), "FATAL 53300; closed");
    crate::rig::raw::cancel(served.address, first.cancel_key);
    assert_eq!(first.message(b'X', "").replies(), "closed");
    assert_eq!(log_in(&served, &[("user", "admin")], PASSWORD), "ready I");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_client_that_never_logs_in_is_dropped() {
    let folder = tempfile::tempdir().unwrap();
    let warehouse = Warehouse::open(folder.path(), Options::default()).unwrap();
    let server = Server::new(warehouse, Limits { login_timeout: Duration::from_millis(10), ..Limits::default() });
    let address = server.listen("127.0.0.1:0".parse().unwrap(), None).unwrap();
    assert_eq!(Raw::connect(address).replies(), "FATAL 57014; closed");
    server.shut_down().await.unwrap();
}
