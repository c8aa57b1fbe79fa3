//! The server's TLS, as psql and our own client meet it.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::rig::certificates::Authority;
use crate::rig::postgres::psql;
use crate::rig::process::Run;
use crate::rig::program::{Served, on_folder, serve};

fn authority() -> Authority {
    let authority = Authority::named("ours");
    authority.issue("server", "warehouse", "IP:127.0.0.1");
    authority
}

fn served(authority: &Authority, flags: &[&str]) -> Served {
    Served::start_with(|data| {
        let mut command = serve(data);
        command.args(["--tls-cert", &authority.path("server.crt"), "--tls-key", &authority.path("server.key")]);
        command.args(flags);
        command
    })
}

#[test]
fn with_a_certificate_only_encrypted_connections_get_in() {
    let authority = authority();
    let served = served(&authority, &[]);
    let verified = format!("{}?sslmode=verify-full&sslrootcert={}", served.url(), authority.path("root.crt"));
    let large = psql(&verified).args(["-c", "SELECT repeat('x', 300000)"]).run().succeeded();
    assert_eq!(large.trim_end().len(), 300_000);
    psql(&format!("{}?sslmode=disable", served.url())).args(["-c", "SELECT 1"]).run().failed_with("only TLS");
    let own = on_folder("sql", served.data()).args(["--format", "csv", "-c", "SELECT 7 AS n"]).run().succeeded();
    assert_eq!(own, "n\n7\n");
}

#[test]
fn the_flag_lets_unencrypted_connections_in_beside_them() {
    let served = served(&authority(), &["--allow-unencrypted"]);
    for mode in ["disable", "require"] {
        assert_eq!(psql(&format!("{}?sslmode={mode}", served.url())).args(["-c", "SELECT 1"]).run().succeeded(), "1\n");
    }
}

#[test]
fn plain_bytes_that_follow_the_request_for_tls_end_the_connection() {
    let served = served(&authority(), &[]);
    let (mut stream, mut answer) = (TcpStream::connect(served.address).unwrap(), Vec::new());
    stream.write_all(&[8u32, 1234 << 16 | 5679, 8, 3 << 16].map(u32::to_be_bytes).concat()).unwrap();
    stream.read_to_end(&mut answer).unwrap();
    assert_eq!(answer, b"S");
}

#[test]
fn a_certificate_that_cannot_be_used_is_named_before_anything_starts() {
    let (authority, folder) = (authority(), tempfile::tempdir().unwrap());
    let data = folder.path().join("data");
    for (certificate, key, named) in [
        ("absent.crt", "server.key", "absent.crt"),
        ("server.crt", "root.crt", "root.crt"),
        ("server.crt", "root.key", "server.crt"),
    ] {
        let flags = ["--tls-cert", &authority.path(certificate), "--tls-key", &authority.path(key)];
        serve(&data).args(flags).run().failed_with(named);
    }
    assert!(!data.exists());
}
