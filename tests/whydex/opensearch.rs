//! A server whose index is in a cluster that fails.

use std::net::TcpListener;
use std::path::Path;

use serde_json::json;
use whydex_sources::archive::tombstone;
use whydex_sources::remote::{Content, Entry, ExtractRequest, RemoteError, Wanted};

use crate::opensearch_mock::MockCluster;
use crate::picking::{names_in, notes, search};
use crate::served::*;
use crate::world::*;

fn world() -> World {
    World::new().with_env("WHYDEX_FAULT", "deadline")
}

fn started(world: World, arguments: &[&str]) -> Server {
    let mut server = Server::unstarted(world);
    server.arguments = arguments.iter().map(|it| it.to_string()).collect();
    server.start();
    server
}

fn served_by(cluster: &MockCluster) -> (Server, Device) {
    let server = started(world(), &["--opensearch", &cluster.url]);
    let owner = server.device("owner", "laptop");
    (server, owner)
}

#[track_caller]
fn finds(device: &Device, expected: &str) {
    eventually(&format!("the index holds {expected}"), || {
        let whole = search(device, "otter")
            .ok()
            .filter(|it| it.shortfall.is_none());
        whole.is_some_and(|it| names_in(&it).join(" ") == expected)
    });
}

#[track_caller]
fn cannot_search(device: &Device, cause: &str) {
    eventually(&format!("search says that {cause}"), || {
        matches!(search(device, "otter"), Err(RemoteError::Refused { status: 503, message })
            if message.contains(cause) && !message.contains("canaryword"))
    });
}

fn closed_port() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    format!("http://{}", listener.local_addr().unwrap())
}

#[test]
fn the_cluster_gets_sorted_terms_and_the_server_keeps_no_index() {
    let cluster = MockCluster::new();
    let nodes = format!("{},{}", closed_port(), cluster.url);
    let arguments = ["--opensearch", &nodes, "--shards", "3", "--replicas", "2"];
    let server = started(world(), &arguments);
    let (owner, shop) = (server.device("owner", "laptop"), synced_project("shop"));
    let said = ["Otters retried parseJson", "Zebras and zebras waited"];
    owner.send(vec![turn_entry(&shop, "talk", 0, said)]);
    finds(&owner, "talk-0");

    let state = cluster.state();
    let index = state.indexes.values().next().unwrap();
    let (_, document) = index.documents.values().next().unwrap();
    assert_eq!(document["turn_head"], "json otter pars parsejson retri ");
    assert_has(text(&document["turn_body"]), "wait zebra zebra ");
    assert_eq!(index.definition["settings"]["number_of_shards"], 3);
    assert_eq!(index.definition["settings"]["auto_expand_replicas"], "0-2");
    assert_eq!(files_in(&server.world.cache()), [""; 0].map(Path::new));
}

#[test]
fn what_may_pass_is_sent_again_and_a_poisoned_record_costs_only_itself() {
    let cluster = MockCluster::new();
    let (server, owner) = served_by(&cluster);
    owner.send(notes("shop", "toad as it was", 1));
    finds(&owner, "toad-0.md");
    cluster.state().bulk_statuses = [429, 503].into();
    cluster.state().refusals = vec![
        ("heron", 429, "rejected_execution_exception", 2),
        ("venom", 400, "mapper_parsing_exception", u32::MAX),
    ];
    let texts = ["otter", "heron", "toad venom"];
    owner.send(texts.map(|it| notes("shop", it, 1)).concat());
    finds(&owner, "heron-0.md otter-0.md");

    let received = cluster.state().received.clone();
    let times_sent = |word| received.iter().filter(|it| it.contains(word)).count();
    assert_eq!(["otter", "heron", "venom"].map(times_sent), [1, 3, 1]);
    assert_has(&server.log(), "is left out of the index");
    assert_lacks(&server.log(), "canaryword");
}

#[test]
fn a_request_that_is_too_large_is_split() {
    let cluster = MockCluster::new();
    cluster.state().max_request_bytes = Some(20_000);
    let (_server, owner) = served_by(&cluster);
    let words = |count| Vec::from_iter((0..count).map(|nth| format!("x{nth}"))).join(" ");
    let large = notes("shop", &format!("otter {}", words(1000)), 4);
    owner.send([large, notes("shop", &format!("whale {}", words(9000)), 1)].concat());
    finds(&owner, "otter-0.md otter-1.md otter-2.md otter-3.md");
}

#[test]
fn while_the_index_takes_nothing_in_an_answer_says_so_and_holds_nothing_taken_back() {
    let cluster = MockCluster::new();
    let (server, owner) = served_by(&cluster);
    let (colleague, shop) = (server.device("colleague", "laptop"), synced_project("shop"));
    colleague.send(vec![turn_entry(&shop, "talk", 0, ["otter", "pond"])]);
    colleague.send([notes("shop", "heron", 1), notes("payroll", "otter", 1)].concat());
    colleague.share(&shop, true);
    finds(&owner, "heron-0.md talk-0");

    cluster.state().refusals = vec![("", 400, "index_closed_exception", u32::MAX)];
    let forgotten = Entry::new(Vec::new(), Content::Forgotten(tombstone("talk-0")));
    colleague.send([vec![forgotten], notes("shop", "toad", 1)].concat());
    let extract = search(&owner, "otter").unwrap();
    assert_eq!(names_in(&extract), ["heron-0.md"]);
    assert_lacks(&json!(extract).to_string(), "otter");
    assert_has(&extract.shortfall.unwrap(), "behind");

    cluster.state().refusals.clear();
    finds(&owner, "heron-0.md toad-0.md");
    let state = cluster.state();
    let index = state.indexes.values().next().unwrap();
    assert_eq!(index.documents.values().next().unwrap().1, json!({}));
}

#[test]
fn with_no_cluster_all_but_search_goes_on() {
    let mut server = started(world(), &["--opensearch", &closed_port()]);
    let (owner, shop) = (server.device("owner", "laptop"), synced_project("shop"));
    owner.send(vec![turn_entry(&shop, "talk", 0, ["otter", "pond"])]);
    cannot_search(&owner, "OpenSearch cannot be reached");
    owner.share(&shop, true);
    let machine = World::new();
    server.device("colleague", "laptop").join(&machine);
    let session = machine.row(&["log"]);
    assert_has(&machine.run(&["show", text(&session["id"])]).out, "pond");
    assert_has(&machine.run(&["search", "otter"]).err, "cannot search now");

    let cluster = MockCluster::new();
    server.kill();
    server.arguments[1].clone_from(&cluster.url);
    server.start();
    finds(&owner, "talk-0");
    cluster.state().is_down = true;
    owner.send(notes("shop", "heron", 1));
    cannot_search(&owner, "cluster_manager_not_discovered");
    let request = ExtractRequest {
        wanted: Wanted::Notes,
        ..ExtractRequest::default()
    };
    assert_eq!(names_in(&owner.call(&request).unwrap()), ["heron-0.md"]);
    cluster.state().is_down = false;
    finds(&owner, "heron-0.md talk-0");
}

#[test]
fn what_only_some_shards_have_found_is_no_answer() {
    let cluster = MockCluster::new();
    let (_server, owner) = served_by(&cluster);
    owner.send(notes("shop", "otter", 1));
    finds(&owner, "otter-0.md");
    for (field, value, cause) in [
        ("_shards", json!({ "failed": 1 }), "shards did not answer"),
        ("timed_out", json!(true), "took too long"),
        ("hits", json!("canaryword"), "is not OpenSearch"),
    ] {
        cluster.state().search_faults = [(field.to_owned(), value)].into_iter().collect();
        cannot_search(&owner, cause);
    }
}

#[test]
fn the_old_index_is_fed_and_answers_until_the_new_one_is_full() {
    let cluster = MockCluster::new();
    let (server, owner) = served_by(&cluster);
    owner.send(notes("shop", "otter", 1));
    finds(&owner, "otter-0.md");
    let old = cluster.state().names().remove(0);
    cluster.state().stalls_new_indexes = true;
    server.operate(&["reindex"]).ok();
    eventually("a second index is made", || {
        cluster.state().indexes.len() == 2
    });
    owner.send(notes("shop", "heron", 1));
    finds(&owner, "heron-0.md otter-0.md");

    cluster.state().stalls_new_indexes = false;
    eventually("the old one is gone", || {
        !cluster.state().names().contains(&old)
    });
    assert_eq!(names_in(&search(&owner, "otter").unwrap()).len(), 2);

    cluster.state().stalls_new_indexes = true;
    cluster.state().indexes.clear();
    cannot_search(&owner, "the index is being built");
    cluster.state().stalls_new_indexes = false;
    finds(&owner, "heron-0.md otter-0.md");
}

#[test]
fn an_index_of_another_release_is_replaced_only_by_a_newer_one() {
    let cluster = MockCluster::new();
    let (mut server, owner) = served_by(&cluster);
    owner.send(notes("shop", "otter", 1));
    finds(&owner, "otter-0.md");
    let mut restart_with_version = |version: u32| {
        server.kill();
        let (name, index) = cluster.state().indexes.pop_first().unwrap();
        let name = format!("{}-v{version}-0", name.split_once("-v").unwrap().0);
        cluster.state().indexes.insert(name.clone(), index);
        server.start();
        name
    };
    let older = restart_with_version(1);
    eventually("it is replaced", || {
        !cluster.state().names().contains(&older)
    });
    let newer = restart_with_version(9999);
    finds(&owner, "otter-0.md");
    assert_eq!(cluster.state().names(), [newer]);
}

#[test]
fn an_index_that_is_ahead_of_a_restored_database_is_dropped() {
    let cluster = MockCluster::new();
    let mut server = Server::unstarted(world());
    let folder = server.world.home.clone();
    // It is an SQLite file even where the other tests use PostgreSQL.
    server.database = arg(&folder.join("own.db")).to_owned();
    server.arguments = vec!["--opensearch".into(), cluster.url.clone()];
    server.start();
    let owner = server.device("owner", "laptop");
    owner.send(notes("shop", "otter", 1));
    finds(&owner, "otter-0.md");
    let database = rusqlite::Connection::open(&server.database).unwrap();
    let backup = folder.join("backup.db");
    database.execute("VACUUM INTO ?1", [arg(&backup)]).unwrap();
    owner.send(notes("shop", "heron", 2));
    finds(&owner, "heron-0.md heron-1.md otter-0.md");

    server.kill();
    server.database = arg(&backup).to_owned();
    server.start();
    owner.send(notes("shop", "toad", 1));
    finds(&owner, "otter-0.md toad-0.md");
    let state = cluster.state();
    let documents = Vec::from_iter(state.indexes.values().map(|it| &it.documents));
    assert_lacks(&json!(documents).to_string(), "heron");
}

#[test]
fn credentials_come_from_the_environment_and_are_never_shown() {
    let cluster = MockCluster::new();
    cluster.state().authorization = Some("Basic b3duZXI6Y2FuYXJ5d29yZA==");
    let with_password = |password| {
        let world = world().with_env("WHYDEX_OPENSEARCH_USER", "owner");
        let world = world.with_env("WHYDEX_OPENSEARCH_PASSWORD", password);
        let server = started(world, &["--opensearch", &cluster.url]);
        let owner = server.device("owner", "laptop");
        owner.send(notes("shop", "otter", 1));
        (server, owner)
    };
    finds(&with_password("canaryword").1, "otter-0.md");
    let (server, owner) = with_password("canaryword2");
    cannot_search(&owner, "does not accept the server's credentials");
    assert_lacks(&server.log(), "canaryword");

    let half = World::new().with_env("WHYDEX_OPENSEARCH_USER", "owner");
    for (url, complaint) in [
        (
            "https://owner:canaryword@127.0.0.1:1",
            "may hold no password",
        ),
        ("http://search.invalid:9200", "needs https://"),
        ("127.0.0.1:9200", "as a URL"),
        (&cluster.url, "set both"),
    ] {
        let ran = half.run(&["serve", "--opensearch", url]);
        ran.fails_with(complaint);
        assert_lacks(&ran.err, "canaryword");
    }
}

/// Another server, which refuses the call, stands in for a node with a certificate.
#[cfg(target_os = "linux")]
#[test]
fn a_node_needs_a_certificate_that_the_system_trusts() {
    let (home, names) = (World::new(), ["127.0.0.1".to_owned()]);
    let [own, other] = [(); 2].map(|()| rcgen::generate_simple_self_signed(names.clone()).unwrap());
    let file = |name, text| arg(&write(&home.home.join(name), text)).to_owned();
    let key = file("key.pem", own.signing_key.serialize_pem());
    let (own, other) = (
        file("own.pem", own.cert.pem()),
        file("other.pem", other.cert.pem()),
    );
    let node = started(world(), &["--tls-cert", &own, "--tls-key", &key]);
    for (trusted, cause) in [(own, "OpenSearch refused with"), (other, "certificate")] {
        let world = world().with_env("SSL_CERT_FILE", &trusted);
        let server = started(world, &["--opensearch", &node.url]);
        let owner = server.device("owner", "laptop");
        owner.send(notes("shop", "otter", 1));
        cannot_search(&owner, cause);
    }
}
