//! A server whose database is put back from an older backup.

use std::fs;
use std::path::PathBuf;

use whydex_sources::remote::{SyncReply, SyncRequest, SyncedProject, WhoAmI};
use whydex_text::sha256;

use crate::served::*;
use crate::world::*;

/// A server that was backed up, after which one of each kind of thing was taken back.
struct History {
    server: Server,
    owner: Device,
    colleague: Device,
    /// Its token was revoked after the backup.
    lost: Device,
    /// Its token was added after the backup.
    late: Device,
    shop: SyncedProject,
    /// The owner's, from after the backup.
    cursor: String,
}

fn backup(server: &Server) -> PathBuf {
    server.world.home.join("backup")
}

fn ledger(server: &Server) -> PathBuf {
    server.world.data().join("server/ledger")
}

fn database_name(server: &Server) -> &str {
    server.database.rsplit('/').next().unwrap()
}

/// Files that are there already are written over in place, as `cp` does it.
fn copy_files(from: PathBuf, to: PathBuf) {
    for file in files_in(&from) {
        write(&to.join(file.file_name().unwrap()), fs::read(file).unwrap());
    }
}

fn back_up(server: &mut Server) {
    server.kill();
    copy_files(ledger(server), backup(server).join("ledger"));
    if postgres_url().is_some() {
        let name = database_name(server);
        administer_postgres(&format!("CREATE DATABASE {name}_backup TEMPLATE {name}"));
    } else {
        let (database, copy) = (
            rusqlite::Connection::open(&server.database),
            backup(server).join("db"),
        );
        database
            .unwrap()
            .execute("VACUUM INTO ?1", [arg(&copy)])
            .unwrap();
    }
    server.start();
}

/// An SQLite file stays the same file, so this works while the server runs too.
fn restore(server: &Server) {
    if postgres_url().is_some() {
        let name = database_name(server);
        administer_postgres(&format!("DROP DATABASE {name} WITH (FORCE)"));
        return administer_postgres(&format!("CREATE DATABASE {name} TEMPLATE {name}_backup"));
    }
    let database = rusqlite::Connection::open(&server.database).unwrap();
    database
        .execute("ATTACH ?1 AS old", [arg(&backup(server).join("db"))])
        .unwrap();
    let copying = "SELECT group_concat(format('DELETE FROM main.%s; INSERT INTO main.%s SELECT * FROM old.%s;', name, name, name), '')
        FROM sqlite_schema WHERE type = 'table'";
    let copying: String = database.query_row(copying, [], |row| row.get(0)).unwrap();
    database
        .execute_batch(&format!("BEGIN IMMEDIATE; {copying} COMMIT"))
        .unwrap();
}

impl History {
    fn new() -> Self {
        let mut server = Server::new();
        let [owner, lost] = ["laptop", "lost"].map(|it| server.device("owner", it));
        let colleague = server.device("colleague", "laptop");
        let [shop, blog, wiki, payroll] = ["shop", "blog", "wiki", "payroll"].map(synced_project);
        owner.send(vec![
            turn_entry(&shop, "kept", 0, ["Which queue?", "keptword"]),
            turn_entry(&shop, "forgotten", 0, ["Which queue?", "goneword"]),
            note_entry(&shop, "removed.md", "queue goneword"),
            note_entry(&payroll, "private.md", "queue goneword"),
            note_entry(&blog, "unshared.md", "queue ownword"),
            turn_entry(&wiki, "narrowed", 0, ["Which queue?", "ownword"]),
        ]);
        for project in [&shop, &blog, &wiki, &payroll] {
            owner.share(project, true);
        }
        back_up(&mut server);
        owner.send(vec![
            forgetting("forgotten-0"),
            removing(&shop, "removed.md"),
            marking(&payroll, false),
        ]);
        owner.unshare(&blog);
        owner.share(&wiki, false);
        let cursor = owner
            .call(&sync_of(vec![note_entry(&shop, "new.md", "queue newword")]))
            .unwrap()
            .cursor;
        let late = server.device("owner", "late");
        server.operate(&["token", "revoke", &lost.id()]).ok();
        Self {
            server,
            owner,
            colleague,
            lost,
            late,
            shop,
            cursor,
        }
    }

    /// `meanwhile` happens while the server is down.
    fn restored(meanwhile: impl FnOnce(&mut Server)) -> Self {
        let mut history = Self::new();
        history.server.kill();
        restore(&history.server);
        meanwhile(&mut history.server);
        history.server.start();
        history
    }

    fn assert_nothing_is_revived(&self) {
        assert_eq!(self.lost.status_of(&WhoAmI {}), 401);
        let (own, shared) = (self.late.whole_log(), self.colleague.search("queue"));
        assert_has(&own, "ownword");
        assert_lacks(&own, "goneword");
        assert_has(&shared, "keptword");
        for word in ["goneword", "ownword", "newword"] {
            assert_lacks(&shared, word);
        }
    }

    fn assert_is_closed(&self) {
        for device in [&self.owner, &self.colleague, &self.lost] {
            assert_eq!(device.status_of(&matching("queue")), 403);
            assert_eq!(device.status_of(&WhoAmI {}), 403);
        }
        let new = self.server.device("colleague", "new");
        assert_eq!(new.call(&sync_of(Vec::new())).unwrap().account.shares, []);
        assert_eq!(new.search("queue"), "[]");
        // A device that is newer than the restore knows of no revocation, and so frees nobody.
        assert_eq!(self.lost.status_of(&WhoAmI {}), 403);
    }

    fn sync_knowing_of_the_revocation(&self, device: &Device) -> SyncReply {
        let request = SyncRequest {
            revoked: vec![sha256(&self.lost.token)],
            ..sync_of(vec![
                note_entry(&self.shop, "new.md", "queue newword"),
                forgetting("kept-0"),
            ])
        };
        device.call(&request).unwrap()
    }
}

fn lose_the_ledger(server: &mut Server) {
    fs::remove_dir_all(ledger(server)).unwrap();
}

#[test]
fn the_ledger_is_replayed_at_the_start_and_machines_are_told_to_refill() {
    let history = History::restored(|_| {});
    assert_has(&history.server.log(), "restored from a backup");
    history.assert_nothing_is_revived();
    let request = SyncRequest {
        cursor: Some(history.cursor.clone()),
        ..sync_of(Vec::new())
    };
    assert!(history.owner.call(&request).unwrap().must_refill);

    let refill = vec![
        note_entry(&history.shop, "new.md", "queue newword"),
        turn_entry(&history.shop, "forgotten", 0, ["Which queue?", "goneword"]),
    ];
    history.owner.send(refill);
    let found = history.colleague.search("queue");
    assert_has(&found, "newword");
    assert_lacks(&found, "goneword");
    for file in files_in(&ledger(&history.server)) {
        let ledger = fs::read_to_string(file).unwrap();
        for name in ["word", "removed.md", "blog"] {
            assert_lacks(&ledger, name);
        }
    }
}

#[test]
fn a_restore_under_a_running_server_revives_nothing_each_time() {
    let history = History::new();
    for _ in 0..2 {
        restore(&history.server);
        history.assert_nothing_is_revived();
    }
}

#[test]
fn a_revocation_while_the_server_is_down_is_in_the_ledger() {
    let mut history = History::new();
    history.server.kill();
    history
        .server
        .operate(&["token", "revoke", &history.owner.id()])
        .ok();
    restore(&history.server);
    history.server.start();
    assert_eq!(history.owner.status_of(&WhoAmI {}), 401);
}

#[test]
fn with_no_ledger_a_token_is_held_until_another_device_has_had_its_say() {
    let history = History::restored(lose_the_ledger);
    history.assert_is_closed();
    let reply = history.sync_knowing_of_the_revocation(&history.owner);
    assert_has(&reply.withheld_because.unwrap(), "restored from a backup");
    assert_eq!(reply.entries, []);
    let cursor = Some(reply.cursor);
    let next = SyncRequest {
        cursor,
        ..sync_of(Vec::new())
    };
    assert!(!history.owner.call(&next).unwrap().must_refill);
    assert_eq!(history.lost.status_of(&WhoAmI {}), 401);
    assert_eq!(history.owner.status_of(&WhoAmI {}), 403);

    let reply = history.colleague.call(&sync_of(Vec::new())).unwrap();
    assert_eq!(reply.withheld_because, None);
    // While it was held, it could add to the log and not erase from it.
    let log = history.owner.whole_log();
    assert_has(&log, "newword");
    assert_has(&log, "keptword");
    assert!(history.owner.call(&next).unwrap().must_refill);
}

#[test]
fn a_ledger_that_was_restored_too_is_not_trusted() {
    let history =
        History::restored(|server| copy_files(backup(server).join("ledger"), ledger(server)));
    history.assert_is_closed();
    let listed = history.server.operate(&["token", "list"]).out;
    assert_eq!(listed.matches("held").count(), 3, "{listed}");
    history
        .server
        .operate(&["token", "confirm", &history.owner.id()])
        .ok();
    assert_has(&history.owner.search("queue"), "keptword");
    assert_eq!(history.colleague.status_of(&WhoAmI {}), 403);
    history.server.operate(&["token", "confirm", "--all"]).ok();
    assert_eq!(history.colleague.search("queue"), "[]");

    // The new ledger lacks the old one's facts, and so a second restore must close the server again.
    restore(&history.server);
    history.assert_is_closed();
}

#[test]
fn a_damaged_ledger_is_not_trusted() {
    let damage = |server: &mut Server| {
        let files = files_in(&ledger(server));
        let facts = files.iter().find(|it| arg(it).ends_with(".jsonl")).unwrap();
        write(
            facts,
            fs::read_to_string(facts)
                .unwrap()
                .replace("revoked", "???????"),
        );
    };
    History::restored(damage).assert_is_closed();
}

#[test]
fn a_database_in_a_new_place_needs_the_ledger_only() {
    let mut history = History::new();
    history.server.kill();
    let new = match postgres_url() {
        Some(_) => format!("{}_backup", history.server.database),
        None => arg(&backup(&history.server).join("db")).to_owned(),
    };
    history.server.database = new;
    history.server.start();
    history.assert_nothing_is_revived();
}

#[test]
fn a_further_server_is_no_restore_and_keeps_a_ledger_of_its_own() {
    let mut history = History::new();
    let mut second = Server::unstarted(World::new());
    second.database = history.server.database.clone();
    second.start();
    history.server.kill();
    second.kill();
    restore(&history.server);
    second.url = history.server.url.clone();
    second.start();
    history.assert_nothing_is_revived();
}

#[test]
fn what_was_edited_out_of_a_note_does_not_come_back() {
    let (mut server, shop) = (Server::new(), synced_project("shop"));
    let owner = server.device("owner", "laptop");
    owner.send(vec![
        note_entry(&shop, "a.md", "Old canaryword."),
        note_entry(&shop, "b.md", "Untouched."),
    ]);
    back_up(&mut server);
    owner.send(vec![note_entry(&shop, "a.md", "New.")]);
    server.kill();
    restore(&server);
    server.start();
    let request = SyncRequest {
        machine: "reader".into(),
        ..SyncRequest::default()
    };
    let log = serde_json::to_string(&owner.call(&request).unwrap().entries).unwrap();
    assert_has(&log, "Untouched");
    assert_lacks(&log, "canaryword");
}
