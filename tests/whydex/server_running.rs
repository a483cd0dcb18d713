//! What the operator of a server meets: its start, its files, its database and its stop.

use std::io::copy;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use ureq::tls::{Certificate, RootCerts, TlsConfig};
use whydex_sources::network::cryptography;
use whydex_sources::remote::WhoAmI;

use crate::served::*;
use crate::world::*;

fn run_sql(server: &Server, statements: &str) {
    if postgres_url().is_some() {
        let mut client = postgres::Client::connect(&server.database, postgres::NoTls).unwrap();
        return client
            .batch_execute(&statements.replace("INTEGER", "BIGINT"))
            .unwrap();
    }
    std::fs::create_dir_all(server.world.data().join("server")).unwrap();
    let database = rusqlite::Connection::open(&server.database).unwrap();
    database.execute_batch(statements).unwrap();
}

#[test]
fn what_would_be_unsafe_is_refused_before_anything_is_opened() {
    let world = World::new();
    // No machine has this address, so nothing could listen there even if the check were gone.
    let beyond = "--listen 192.0.2.1:7439";
    for (arguments, reason) in [
        (
            format!("serve {beyond}"),
            "--tls-cert and --tls-key, or --behind-proxy",
        ),
        (
            format!("serve {beyond} --public-url https://whydex.test"),
            "in the clear",
        ),
        (
            format!("serve {beyond} --tls-cert a --tls-key b"),
            "give --public-url",
        ),
        (
            format!("serve {beyond} --behind-proxy http://whydex.test"),
            "begins with https://",
        ),
        (
            format!("serve {beyond} --behind-proxy http://localhost"),
            "begins with https://",
        ),
        (
            format!("serve {beyond} --behind-proxy https://whydex.test/below"),
            "with no path",
        ),
    ] {
        world
            .run(&Vec::from_iter(arguments.split(' ')))
            .fails_with(reason);
    }
    assert!(!world.data().exists());
}

#[test]
fn the_databases_password_is_in_no_message() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || listener.incoming().for_each(drop));
    for (url, reason) in [
        (
            format!("postgres://user:passphrase@{address}/db"),
            "cannot connect",
        ),
        (
            format!("postgres://user:passphrase@{address}/db?nothing=1"),
            "cannot use",
        ),
        (
            format!("mysql://user:passphrase@{address}/db"),
            "takes a postgres:// URL",
        ),
        (
            "user=user password=passphrase".into(),
            "takes a postgres:// URL",
        ),
    ] {
        let world = World::new().with_env("WHYDEX_DATABASE", &url);
        let ran = world
            .with_env("WHYDEX_LOG", "debug")
            .run(&["serve", "token", "list"]);
        ran.fails_with(reason);
        assert_lacks(&ran.err, "passphrase");
    }
}

#[test]
fn it_speaks_tls() {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let mut server = Server::unstarted(World::new());
    write(&server.world.home.join("cert.pem"), made.cert.pem());
    write(
        &server.world.home.join("key.pem"),
        made.signing_key.serialize_pem(),
    );
    let swapped = [
        "--listen",
        "127.0.0.1:0",
        "--tls-cert",
        "key.pem",
        "--tls-key",
        "cert.pem",
    ];
    server
        .operate(&swapped)
        .fails_with("cannot use the certificate");
    server.arguments = ["--tls-cert", "cert.pem", "--tls-key", "key.pem"]
        .map(String::from)
        .into();
    server.start();
    let owner = server.device("owner", "laptop");

    let root = Certificate::from_der(made.cert.der()).to_owned();
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::new_with_certs(&[root]))
        .unversioned_rustls_crypto_provider(cryptography());
    let config = ureq::Agent::config_builder()
        .tls_config(tls.build())
        .proxy(None);
    let request = config
        .build()
        .new_agent()
        .post(format!("{}/v1/account", server.url));
    let reply = request
        .header("authorization", format!("Bearer {}", owner.token))
        .send("{}");
    assert_has(
        &reply.unwrap().body_mut().read_to_string().unwrap(),
        "owner",
    );
    // whydex's own client trusts only the system's certificates.
    assert!(owner.call(&WhoAmI {}).is_err());
}

#[cfg(unix)]
#[test]
fn a_signal_stops_it_once_the_call_under_way_is_answered() {
    use rustix::process::{Pid, Signal, kill_process};
    use std::io::{Read, Write};

    let mut server = Server::new();
    let owner = server.device("owner", "laptop");
    for signal in [Signal::TERM, Signal::INT] {
        let mut stream = server.connect();
        let head = "POST /v1/account HTTP/1.1\r\nhost: localhost\r\ncontent-length: 2\r\nexpect: 100-continue";
        write!(stream, "{head}\r\n{}\r\n\r\n", owner.header()).unwrap();
        let go_on = b"HTTP/1.1 100 Continue\r\n\r\n";
        stream.read_exact(&mut go_on.clone()).unwrap();
        kill_process(Pid::from_child(server.process.as_ref().unwrap()), signal).unwrap();
        eventually("it begins to stop", || server.log().contains("stopping"));
        stream.write_all(b"{}").unwrap();
        assert_has(&RawReply::read(stream).body, "owner");
        assert!(server.process.take().unwrap().wait().unwrap().success());
        server.start();
    }
}

#[test]
fn what_is_taken_back_leaves_the_files() {
    // A cluster's files are not the server's to erase.
    if std::env::var_os("WHYDEX_TEST_OPENSEARCH").is_some() {
        return;
    }
    let (server, [shop, payroll]) = (Server::new(), ["shop", "payroll"].map(synced_project));
    let owner = server.device("owner", "laptop");
    let filler = (0..50).map(|nth| note_entry(&shop, &format!("{nth}.md"), "padding"));
    // An index keeps the ends of words, and shares their starts.
    let taken_back = [
        turn_entry(&shop, "forgotten", 0, ["Which queue?", "qjxzkvwq"]),
        note_entry(&shop, "removed.md", "wqjxzkvwq"),
        note_entry(&payroll, "private.md", "zqjxzkvwq"),
    ];
    owner.send(filler.chain(taken_back).collect());
    assert_has(&owner.search("qjxzkvwq"), "forgotten");
    let holders = |folder| {
        let holds = |file: &std::path::PathBuf| {
            let bytes = std::fs::read(file).unwrap_or_default();
            // A dictionary of terms has its letters in reverse, and with marks between them.
            let letters = String::from_iter(
                bytes
                    .iter()
                    .filter(|it| it.is_ascii_lowercase())
                    .map(|&it| it as char),
            );
            letters.contains("jxzkvw") || letters.contains("wvkzxj")
        };
        let files = walkdir::WalkDir::new(folder).into_iter().flatten();
        files.map(|it| it.into_path()).filter(holds).count()
    };
    let segments = || {
        let files = walkdir::WalkDir::new(server.world.cache())
            .into_iter()
            .flatten();
        Vec::from_iter(
            files
                .map(|it| it.into_path())
                .filter(|it| arg(it).ends_with(".term")),
        )
    };
    let before = segments();
    assert!(!before.is_empty());
    assert_eq!(holders(server.world.data()) > 0, postgres_url().is_none());
    owner.send(vec![
        forgetting("forgotten-0"),
        removing(&shop, "removed.md"),
        marking(&payroll, false),
    ]);
    eventually("no file holds it", || {
        holders(server.world.home.clone()) == 0 && segments().iter().all(|it| !before.contains(it))
    });
    assert_has(&owner.search("padding"), "padding");
}

#[test]
fn a_database_of_version_1_is_served() {
    let mut server = Server::unstarted(World::new());
    run_sql(&server, include_str!("../fixtures/server-v1.sql"));
    server.start();
    // It has come here as a backup would.
    server.operate(&["token", "confirm", "--all"]).ok();
    let owner = Device {
        url: server.url.clone(),
        token: "the token of the fixture".into(),
    };
    let found = owner.search("queue");
    assert_has(&found, "The queue is a table.");
    assert_has(&found, "Which queue?");
    let payroll = synced_project("payroll");
    owner.send(vec![
        turn_entry(
            &synced_project("shop"),
            "forgotten",
            0,
            ["Again", "goneword"],
        ),
        note_entry(&payroll, "private.md", "goneword"),
    ]);
    assert_lacks(&owner.whole_log(), "goneword");
}

#[test]
fn a_newer_database_is_refused_and_left_as_it_is() {
    let mut server = Server::new();
    let owner = server.device("owner", "laptop");
    server.kill();
    run_sql(&server, "UPDATE whydex SET version = version + 1000");
    // Merely opening an SQLite file may leave an empty journal and its index behind.
    let files = || {
        let mut files = tree(&server.world.home);
        files.retain(|path, (_, bytes)| !bytes.is_empty() && !arg(path).ends_with("-shm"));
        files
    };
    let before = files();
    for arguments in [
        &["--listen", "127.0.0.1:0"][..],
        &["token", "revoke", &owner.id()],
    ] {
        server
            .operate(arguments)
            .fails_with("written by a newer whydex");
    }
    assert_eq!(files(), before);
    run_sql(&server, "UPDATE whydex SET version = version - 1000");
    server.start();
    assert_eq!(owner.status_of(&WhoAmI {}), 200);
}

#[test]
fn two_servers_share_one_database() {
    let (first, shop) = (Server::new(), synced_project("shop"));
    let mut second = Server::unstarted(World::new());
    second.database = first.database.clone();
    second.start();
    let owner = first.device("owner", "laptop");
    let owner_there = Device {
        url: second.url.clone(),
        token: owner.token.clone(),
    };
    let colleague = second.device("colleague", "laptop");
    std::thread::scope(|scope| {
        for (device, session) in [(&owner, "first"), (&owner_there, "second")] {
            let turn = |nth| turn_entry(&shop, session, nth, ["Which queue?", "A table."]);
            scope.spawn(move || (0..10).for_each(|nth| device.send(vec![turn(nth)])));
        }
    });
    assert_eq!(owner.whole_log(), owner_there.whole_log());
    owner.share(&shop, true);
    assert_eq!(colleague.search("queue").matches("A table.").count(), 20);
    owner.unshare(&shop);
    assert_eq!(colleague.search("queue"), "[]");
    first.operate(&["token", "revoke", &owner.id()]).ok();
    assert_eq!(owner_there.status_of(&WhoAmI {}), 401);
}

/// The connections through a relay, or `None` while it is cut.
type Relayed = Arc<Mutex<Option<Vec<TcpStream>>>>;

/// Returns the address of a relay to `target`.
fn relay(target: String, relayed: Relayed) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for near in listener.incoming().flatten() {
            let mut relayed = relayed.lock().unwrap();
            let Some(open) = &mut *relayed else { continue };
            let far = TcpStream::connect(&target).unwrap();
            for ends in [[&near, &far], [&far, &near]] {
                let [mut from, mut to] = ends.map(|it| it.try_clone().unwrap());
                std::thread::spawn(move || (copy(&mut from, &mut to), to.shutdown(Shutdown::Both)));
            }
            open.push(near);
        }
    });
    address
}

#[test]
fn it_outlasts_postgres_going_away() {
    let Some(postgres) = postgres_url() else {
        return;
    };
    let (target, relayed) = (postgres.rsplit('@').next().unwrap(), Relayed::default());
    *relayed.lock().unwrap() = Some(Vec::new());
    let mut server = Server::unstarted(World::new());
    server.database = server
        .database
        .replace(target, &relay(target.into(), relayed.clone()));
    server.start();
    let (owner, health) = (server.device("owner", "laptop"), || {
        server.raw("GET /healthz", &[], "")
    });
    owner.send(vec![note_entry(
        &synced_project("shop"),
        "queue.md",
        "The queue is a table.",
    )]);
    assert_has(&owner.search("queue"), "is a table");

    for stream in relayed.lock().unwrap().take().unwrap() {
        let _ = stream.shutdown(Shutdown::Both);
    }
    let unwell = health();
    assert_eq!(
        (unwell.status, &*unwell.body),
        (503, r#"{"error":"not ready"}"#)
    );
    assert_eq!(owner.status_of(&WhoAmI {}), 503);
    *relayed.lock().unwrap() = Some(Vec::new());
    eventually("it is well again", || health().status == 200);
    assert_has(&owner.search("queue"), "is a table");
}
