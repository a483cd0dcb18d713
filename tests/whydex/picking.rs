//! What a server's index picks for an extract, whichever index that is.

use whydex_sources::remote::{Content, Entry, Extract, ExtractRequest, RemoteError, Wanted};

use crate::served::*;
use crate::world::*;

fn asking(text: &str, phrases: &[&str], limit: usize) -> ExtractRequest {
    ExtractRequest {
        wanted: Wanted::Matching {
            texts: vec![text.into()],
            phrases: phrases.iter().map(|it| it.to_string()).collect(),
            limit,
        },
        ..ExtractRequest::default()
    }
}

/// The files of its notes, and the keys of its turns.
pub fn names_in(extract: &Extract) -> Vec<String> {
    let names = extract.entries.iter().map(|it| match &it.entry.content {
        Content::Note(note) => note.path.clone(),
        Content::Turn(record) => record.turn.key.clone(),
        other => panic!("{other:?} is no document"),
    });
    sorted(names.collect())
}

pub fn search(device: &Device, text: &str) -> Result<Extract, RemoteError> {
    device.call(&asking(text, &[], 30))
}

/// `count` notes of `project` that say `text`, in files that are named after its first word.
pub fn notes(project: &str, text: &str, count: usize) -> Vec<Entry> {
    let (project, word) = (synced_project(project), text.split(' ').next().unwrap());
    Vec::from_iter((0..count).map(|nth| note_entry(&project, &format!("{word}-{nth}.md"), text)))
}

#[test]
fn synonyms_guesses_and_filters_decide_what_is_picked() {
    let (server, shop) = (Server::new(), synced_project("shop"));
    let owner = server.device("owner", "laptop");
    let typed = |file, kind, body| note_entry(&shop, file, &note("a-note", "A note", kind, body));
    owner.send(vec![
        typed("hooks.md", "project", "Webhooks are signed."),
        typed("pods.md", "feedback", "Kubernetes restarts signed images."),
        typed("rows.md", "project", "The database is replicated."),
        turn_entry(&shop, "talk", 0, ["Are releases signed?", "They are."]),
    ]);
    let signed = |change: fn(&mut ExtractRequest)| {
        let mut request = asking("signed", &[], 30);
        change(&mut request);
        request
    };
    for (request, expected) in [
        (signed(|_| {}), "hooks.md pods.md talk-0"),
        (asking("db", &[], 30), "rows.md"),
        (asking("webhoks", &[], 30), "hooks.md"),
        (asking("kubern", &[], 30), "pods.md"),
        (asking("signed images", &["images"], 30), "pods.md"),
        (asking("zebras", &[], 30), ""),
        (asking("=>", &[], 30), ""),
        (asking("signed", &[], 0), ""),
        (signed(|it| it.kinds = vec!["Feedback".into()]), "pods.md"),
        (signed(|it| it.agents = vec!["codex".into()]), ""),
        (
            signed(|it| it.sources = vec![whydex_text::note::Source::Conversation]),
            "talk-0",
        ),
        (signed(|it| it.since = "2026-04-01T00:00Z".parse().ok()), ""),
    ] {
        let picked = names_in(&owner.call(&request).unwrap());
        assert_eq!(picked.join(" "), expected, "{request:?}");
    }
    let long = Vec::from_iter((0..3000).map(|nth| format!("word{nth}"))).join(" ");
    let extract = owner.call(&asking(&long, &[&long], 30)).unwrap();
    assert!(extract.entries.is_empty());
}

#[test]
fn hidden_text_makes_no_word_common_and_crowds_out_no_guess() {
    let server = Server::new();
    let [owner, colleague] = ["owner", "colleague"].map(|it| server.device(it, "laptop"));
    let completions = Vec::from_iter((0..50).map(|nth| format!("kubern{nth}"))).join(" ");
    colleague.send(notes("payroll", &format!("heron {completions}"), 300));
    owner.send(notes("shop", "heron kubernetes", 1));
    owner.send(notes("shop", "otter pond", 5));

    let extract = owner.call(&asking("heron otter", &[], 1)).unwrap();
    assert_eq!(names_in(&extract), ["heron-0.md"]);
    let counted = extract.notes.unwrap();
    assert_eq!((counted.documents, counted.frequencies["heron"]), (6, 1));
    assert_eq!(names_in(&search(&owner, "kubern").unwrap()), ["heron-0.md"]);
}

#[test]
fn among_many_documents_rare_words_are_counted_exactly_and_common_ones_nearly() {
    let server = Server::new();
    let owner = server.device("owner", "laptop");
    for project in ["shop", "blog", "wiki"] {
        let project = synced_project(project);
        let turn = |nth| {
            turn_entry(
                &project,
                &format!("{}{nth}", project.name),
                0,
                ["otter", "pond"],
            )
        };
        owner.send((0..2000).map(turn).collect());
    }
    let shop = synced_project("shop");
    owner.send(vec![turn_entry(&shop, "rare", 0, ["heron", "pond"])]);
    eventually("all is indexed", || {
        search(&owner, "heron").is_ok_and(|it| it.shortfall.is_none())
    });
    let extract = owner.call(&asking("heron otter", &[], 1)).unwrap();
    assert_eq!(names_in(&extract), ["rare-0"]);
    let counted = extract.turns.unwrap();
    assert_eq!(counted.frequencies["heron"], 1);
    for count in [counted.documents, counted.frequencies["otter"]] {
        assert!((4500..7500).contains(&count), "{counted:?}");
    }
}
