//! A real server in a home folder of its own. It uses SQLite, or a new database of the PostgreSQL that
//! `WHYDEX_TEST_POSTGRES` names, as `postgres://user@127.0.0.1:5432`. It has its own index, or one in the
//! OpenSearch at the URL in `WHYDEX_TEST_OPENSEARCH`.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::Duration;

use serde_json::json;
use whydex_sources::remote::{
    Call, Connection, Content, Entry, ExtractRequest, RemoteError, ShareRequest, SyncRequest,
    SyncedMark, SyncedProject, Wanted, WhoAmI, random_secret,
};

use crate::world::*;

pub struct Server {
    pub world: World,
    /// As `--database` takes it.
    pub database: String,
    /// It stays the same when the server is started again.
    pub url: String,
    pub arguments: Vec<String>,
    pub process: Option<Child>,
}

/// One token's way to a server.
pub struct Device {
    pub url: String,
    pub token: String,
}

/// What a server has answered to a request that was written out by hand.
pub struct RawReply {
    pub status: u16,
    /// In lower case.
    pub head: String,
    pub body: String,
}

pub fn postgres_url() -> Option<String> {
    std::env::var("WHYDEX_TEST_POSTGRES").ok()
}

pub fn administer_postgres(statement: &str) {
    let url = format!("{}/postgres", postgres_url().unwrap());
    let mut client = postgres::Client::connect(&url, postgres::NoTls).unwrap();
    client.batch_execute(statement).unwrap();
}

fn new_database(world: &World) -> String {
    let Some(postgres) = postgres_url() else {
        return arg(&world.data().join("server/server.db")).to_owned();
    };
    let name = format!("test_{:.16}", random_secret().unwrap());
    administer_postgres(&format!("CREATE DATABASE {name}"));
    format!("{postgres}/{name}")
}

impl Server {
    pub fn new() -> Self {
        Self::with(&[])
    }

    pub fn with(arguments: &[&str]) -> Self {
        let mut server = Self::unstarted(World::new());
        server.arguments = arguments.iter().map(|it| it.to_string()).collect();
        server.start();
        server
    }

    pub fn unstarted(world: World) -> Self {
        Self {
            database: new_database(&world),
            url: "http://127.0.0.1:0".into(),
            arguments: Vec::new(),
            process: None,
            world,
        }
    }

    pub fn connect(&self) -> TcpStream {
        TcpStream::connect(self.url.split_once("://").unwrap().1).unwrap()
    }

    /// `target` is as `GET /healthz`. The `headers` may name a host and a length of their own.
    pub fn raw(&self, target: &str, headers: &[&str], body: &str) -> RawReply {
        let length = format!("content-length: {}", body.len());
        let usual = ["host: localhost", "connection: close", &length];
        let name = |header: &str| header.split(':').next().map(str::to_owned);
        let usual =
            (usual.into_iter()).filter(|it| headers.iter().all(|own| name(own) != name(it)));
        let headers = Vec::from_iter(usual.chain(headers.iter().copied())).join("\r\n");
        let mut stream = self.connect();
        let request = format!("{target} HTTP/1.1\r\n{headers}\r\n\r\n{body}");
        stream.write_all(request.as_bytes()).unwrap();
        RawReply::read(stream)
    }

    pub fn start(&mut self) {
        let address = self.url.split_once("://").unwrap().1;
        let log = File::create(self.world.home.join("serve.log")).unwrap();
        let arguments = ["serve", "--database", &self.database, "--listen", address];
        let mut command = self.world.command(&arguments);
        if let Ok(cluster) = std::env::var("WHYDEX_TEST_OPENSEARCH")
            && !self.arguments.iter().any(|it| it == "--opensearch")
        {
            command.args(["--opensearch", &cluster, "--shards", "2"]);
            command.env("WHYDEX_FAULT", "deadline");
        }
        let command = command.args(&self.arguments).stdin(Stdio::null());
        let mut process = command.stderr(log).spawn().unwrap();
        let url = || {
            let log = self.log();
            Some(
                log.split_once("Listening on ")?
                    .1
                    .split_once('\n')?
                    .0
                    .to_owned(),
            )
        };
        eventually("the server listens", || {
            url().is_some() || process.try_wait().unwrap().is_some()
        });
        (self.url, self.process) = (
            url().unwrap_or_else(|| panic!("{}", self.log())),
            Some(process),
        );
    }

    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = process.kill();
            let _ = process.wait();
        }
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.world.home.join("serve.log")).unwrap()
    }

    /// Runs `whydex serve` with these arguments, as its operator would.
    pub fn operate(&self, arguments: &[&str]) -> Ran {
        let database = ["--database", &self.database];
        self.world.run(&[&["serve"], arguments, &database].concat())
    }

    pub fn device(&self, user: &str, name: &str) -> Device {
        let added = self.operate(&["token", "add", user, "--device", name]).ok();
        Device {
            url: self.url.clone(),
            token: added.out.trim().to_owned(),
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}

impl RawReply {
    pub fn read(mut stream: TcpStream) -> Self {
        let mut bytes = Vec::new();
        // A server that leaves a body unread may end the connection with an error.
        let _ = stream.read_to_end(&mut bytes);
        let reply = String::from_utf8_lossy(&bytes);
        let (head, body) = reply.split_once("\r\n\r\n").unwrap();
        Self {
            status: head.split(' ').nth(1).unwrap().parse().unwrap(),
            head: head.to_lowercase(),
            body: body.into(),
        }
    }
}

impl Device {
    pub fn header(&self) -> String {
        format!("authorization: Bearer {}", self.token)
    }

    pub fn id(&self) -> String {
        whydex_text::sha256(&self.token)[..10].into()
    }

    /// The status of the refusal, or 200.
    pub fn status_of(&self, call: &impl Call) -> u16 {
        match self.call(call) {
            Ok(_) => 200,
            Err(RemoteError::Refused { status, .. }) => status,
            Err(error) => panic!("{error}"),
        }
    }

    /// The entries that the server picks for these words, as JSON.
    pub fn search(&self, words: &str) -> String {
        serde_json::to_string(&self.call(&matching(words)).unwrap().entries).unwrap()
    }

    /// The start of the user's log, as JSON.
    pub fn whole_log(&self) -> String {
        serde_json::to_string(&self.call(&sync_of(Vec::new())).unwrap().entries).unwrap()
    }

    pub fn call<C: Call>(&self, call: &C) -> Result<C::Reply, RemoteError> {
        let connection = Connection::new(&self.url, &self.token).unwrap();
        connection.call(call, Duration::from_secs(60))
    }

    pub fn send(&self, entries: Vec<Entry>) {
        let request = SyncRequest {
            machine: "machine".into(),
            entries,
            ..SyncRequest::default()
        };
        self.call(&request).unwrap();
    }

    pub fn share(&self, project: &SyncedProject, has_conversations: bool) {
        let request = ShareRequest {
            begin: vec![project.clone()],
            has_conversations,
            end: Vec::new(),
        };
        self.call(&request).unwrap();
    }

    pub fn unshare(&self, project: &SyncedProject) {
        let request = ShareRequest {
            end: vec![project.key.clone()],
            ..ShareRequest::default()
        };
        self.call(&request).unwrap();
    }

    /// Makes it the remote of `world`.
    pub fn join(&self, world: &World) {
        let account = self.call(&WhoAmI {}).unwrap();
        let remote = json!({ "url": self.url, "token": self.token, "account": account });
        let file = json!({ "version": 1, "remote": remote });
        write(&world.data().join("remote.json"), file.to_string());
    }
}

pub fn matching(words: &str) -> ExtractRequest {
    ExtractRequest {
        wanted: Wanted::Matching {
            texts: vec![words.into()],
            phrases: Vec::new(),
            limit: 20,
        },
        ..ExtractRequest::default()
    }
}

/// It asks for the log from its start.
pub fn sync_of(entries: Vec<Entry>) -> SyncRequest {
    SyncRequest {
        machine: "machine".into(),
        wants_own: true,
        entries,
        ..SyncRequest::default()
    }
}

pub fn forgetting(turn: &str) -> Entry {
    let tombstone = whydex_sources::archive::tombstone(turn);
    Entry::new(Vec::new(), Content::Forgotten(tombstone))
}

pub fn marking(project: &SyncedProject, is_lifted: bool) -> Entry {
    let mark = SyncedMark {
        machine: "machine".into(),
        key: project.key.clone(),
        identity: project.identity.clone(),
        is_lifted,
    };
    Entry::new(Vec::new(), Content::Mark(mark))
}

pub fn removing(project: &SyncedProject, file: &str) -> Entry {
    Entry::new(
        Vec::new(),
        Content::Removed(note_entry(project, file, "").id()),
    )
}

/// Its origin is `git.test/acme/NAME`.
pub fn synced_project(name: &str) -> SyncedProject {
    SyncedProject {
        key: whydex_text::sha256(name),
        name: name.into(),
        identity: Some(whydex_sources::Identity::of_url(&origin_of(name))),
    }
}

pub fn origin_of(project: &str) -> String {
    format!("https://git.test/acme/{project}")
}

fn entry(project: &SyncedProject, content: serde_json::Value) -> Entry {
    let content: Content = serde_json::from_value(content).unwrap();
    Entry::new(vec![project.clone()], content)
}

pub fn note_entry(project: &SyncedProject, file: &str, text: &str) -> Entry {
    let note = json!({
        "machine": "machine", "machine_name": "laptop", "path": file, "source": "memory", "text": text,
        "folder": format!("~/.claude/projects/-w-{}/memory", project.name),
        "modified": "2026-03-01T12:00:00Z",
    });
    entry(project, json!({ "note": note }))
}

/// The `nth` turn of a session, which edited `src/queue.rs`. Its key is `SESSION-NTH`.
pub fn turn_entry(project: &SyncedProject, session: &str, nth: u32, said: [&str; 2]) -> Entry {
    let (folder, time) = (
        format!("/w/{}", project.name),
        format!("2026-03-01T12:{nth:02}:00Z"),
    );
    let turn = json!({
        "turn": format!("{session}-{nth}"), "agent": "claude-code", "time": time,
        "previous": nth.checked_sub(1).map(|before| format!("{session}-{before}")),
        "extent": { "until": time, "records": 2 },
        "parts": [{ "kind": "prompt", "text": said[0] }, { "kind": "answer", "text": said[1] }],
        "files": { format!("{folder}/src/queue.rs"): [] },
        "workplace": { "repository": folder, "folder": folder, "launched_in": folder, "slug": "" },
        "sightings": [{ "session": session, "transcript": format!("/t/{session}.jsonl"), "line": 2 * nth + 1 }],
    });
    entry(project, json!({ "turn": turn }))
}
