use std::collections::BTreeSet;

use expect_test::{Expect, expect};
use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::pages::PAGE_BYTES;
use super::record::Sighting;
use super::*;
use crate::agents::{PartKind, Session, Turn, TurnExtent, TurnPart};
use crate::{Setup, Workplace};

/// One reading of a turn, in the session and the folder `place`, after so many `records`.
fn reading(key: &str, place: &str, records: u32, answer: &str) -> Record {
    let parts = [(PartKind::Prompt, "go"), (PartKind::Answer, answer)];
    let parts = parts.into_iter().filter(|(_, text)| !text.is_empty());
    let (time, folder) = (Timestamp::UNIX_EPOCH, format!("/{place}"));
    Record {
        turn: Turn {
            reader: 1,
            is_rewound: false,
            work: Default::default(),
            key: key.into(),
            agent: "claude-code".into(),
            previous: None,
            time,
            extent: TurnExtent {
                until: time,
                records,
            },
            parts: parts
                .map(|(kind, text)| TurnPart {
                    kind,
                    text: text.into(),
                })
                .collect(),
        },
        workplace: Workplace {
            repository: folder.clone(),
            folder: folder.clone(),
            launched_in: folder,
            ..Workplace::default()
        },
        sightings: BTreeSet::from([Sighting {
            session: place.into(),
            ..Sighting::default()
        }]),
    }
}

fn following(previous: &str, mut record: Record) -> Record {
    record.turn.previous = Some(previous.into());
    record
}

/// Runs `fill` on a new archive, and returns what that then holds.
fn records_after(fill: impl FnOnce(&Archive)) -> Vec<Record> {
    let (_folder, archive) = new_archive();
    fill(&archive);
    records_in(&archive)
}

fn new_archive() -> (tempfile::TempDir, Archive) {
    let folder = tempfile::tempdir().unwrap();
    let setup = Setup::from_environment(&[folder.path().join("root")]).unwrap();
    let archive = Archive::open_or_create(&setup.with_own_files_in(folder.path())).unwrap();
    archive
        .with(|it| it.execute_batch("PRAGMA synchronous = OFF"))
        .unwrap();
    (folder, archive)
}

fn records_in(archive: &Archive) -> Vec<Record> {
    let record = |key: String| archive.record(&key).unwrap().unwrap();
    archive.keys().unwrap().into_iter().map(record).collect()
}

fn store(archive: &Archive, records: &[Record]) {
    archive
        .store(&batch_of(records), Arrival::Captured)
        .unwrap();
}

fn batch_of(records: &[Record]) -> Batch {
    Batch {
        records: records.to_vec(),
        ..Batch::default()
    }
}

fn check(fill: impl FnOnce(&Archive), expected: Expect) {
    let line = |record: Record| {
        format!(
            "{} after {:?}: {:?} in {:?}, seen in {:?}\n",
            record.turn.key,
            record.turn.previous,
            record.turn.text_of(PartKind::Answer),
            BTreeSet::from_iter(record.workplace.folders()),
            Vec::from_iter(record.sightings.iter().map(|it| &it.session)),
        )
    };
    expected.assert_eq(&String::from_iter(
        records_after(fill).into_iter().map(line),
    ));
}

#[test]
fn the_fuller_reading_is_kept() {
    let readings = [
        reading("later", "shop", 3, "Done."),
        reading("later", "shop", 2, "Looking at it now."),
        reading("longer", "shop", 2, "Done"),
        reading("longer", "shop", 2, "Done, with tests."),
        reading("masked", "shop", 2, "xxxxxxx works."),
        reading("masked", "shop", 2, "Tiger22 works."),
    ];
    check(
        |archive| store(archive, &readings),
        expect![[r#"
            later after None: "Done." in {"/shop"}, seen in ["shop"]
            longer after None: "Done, with tests." in {"/shop"}, seen in ["shop"]
            masked after None: "xxxxxxx works." in {"/shop"}, seen in ["shop"]
        "#]],
    );
}

#[test]
fn a_fork_loses_no_folder_session_or_turn_before() {
    let readings = [
        following("a", reading("b", "payroll", 1, "")),
        reading("b", "shop", 2, "Done."),
    ];
    check(
        |archive| store(archive, &readings),
        expect![[r#"
            b after Some("a"): "Done." in {"/payroll", "/shop"}, seen in ["payroll", "shop"]
        "#]],
    );
}

#[test]
fn what_was_forgotten_or_said_while_off_is_refused() {
    let whole = ["forgotten", "kept", "off"].map(|key| reading(key, "shop", 2, "Done."));
    check(
        |archive| {
            store(archive, &[whole[0].clone(), reading("off", "shop", 1, "")]);
            archive.forget(&["forgotten".into()], &[]).unwrap();
            archive
                .store(&batch_of(&whole[2..]), Arrival::WhileOff)
                .unwrap();
            store(archive, &whole);
        },
        expect![[r#"
            kept after None: "Done." in {"/shop"}, seen in ["shop"]
            off after None: "" in {"/shop"}, seen in ["shop"]
        "#]],
    );
}

#[test]
fn a_later_reader_wins_and_a_rewind_stays() {
    let mut later = reading("a", "shop", 2, "Done.");
    later.turn.reader = 2;
    let records = records_after(|archive| {
        let mut batch = batch_of(&[reading("a", "shop", 2, "Done, and more.")]);
        batch.rewound.push("a".into());
        archive.store(&batch, Arrival::Captured).unwrap();
        store(archive, &[later]);
    });
    assert_eq!(records[0].turn.text_of(PartKind::Answer), "Done.");
    assert!(records[0].turn.is_rewound);
}

#[test]
fn a_title_needs_a_turn_and_goes_with_any() {
    let (_folder, archive) = new_archive();
    let title_after = |title: &str| {
        let mut batch = Batch::default();
        batch.sessions.push(Session {
            id: "shop".into(),
            title: Some(title.into()),
            ..Session::default()
        });
        archive.store(&batch, Arrival::Captured).unwrap();
        archive.session("shop").unwrap().and_then(|it| it.title)
    };
    assert_eq!(title_after("Queues"), None);
    store(&archive, &["a", "b"].map(|key| reading(key, "shop", 1, "")));
    assert_eq!(title_after("Queues").unwrap(), "Queues");
    archive.forget(&["b".into()], &[]).unwrap();
    assert_eq!(title_after("Queues again"), None);
}

/// Every kind of table spans several pages, and some turns overflow theirs.
#[test]
fn damage_anywhere_costs_only_the_turns_that_lay_there() {
    let (_folder, archive) = new_archive();
    let key = |nth: usize| format!("{nth:036}");
    let turn = |nth: usize| {
        let answer = format!("<{nth}> ").repeat(if nth % 60 == 1 { 1500 } else { 8 });
        reading(&key(nth), &format!("{:040}", nth % 30), 1, &answer)
    };
    store(&archive, &Vec::from_iter((0..200).map(turn)));
    archive.set_capturing(true).unwrap();
    archive
        .forget(&Vec::from_iter((130..200).map(key)), &[])
        .unwrap();
    archive.scrub().unwrap();
    let (setup, tombstones) = (archive.setup.clone(), archive.tombstones().unwrap());
    drop(archive);
    let whole = std::fs::read(setup.archive_file()).unwrap();
    let mut random = fastrand::Rng::with_seed(24);
    for (number, page) in whole.chunks(PAGE_BYTES).enumerate() {
        let (mut bytes, start) = (whole.clone(), number * PAGE_BYTES);
        match random.u8(..3) {
            _ if start + PAGE_BYTES == whole.len() => bytes.truncate(start),
            0 => bytes[start..][..PAGE_BYTES].fill(0),
            1 => random.fill(&mut bytes[start..][..PAGE_BYTES]),
            _ => bytes[start + random.usize(PAGE_BYTES / 2..PAGE_BYTES)] ^= 1 << random.u8(..8),
        }
        std::fs::write(setup.archive_file(), bytes).unwrap();
        let archive = Archive::open(&setup).unwrap().unwrap();
        let _ = archive.verify();
        for nth in 0..130 {
            let lay_there = memchr::memmem::find(page, format!("<{nth}>").as_bytes()).is_some();
            let found = archive.with(|it| database::stored_turn(it, &key(nth)));
            match found.unwrap() {
                Some(found) => {
                    let expected = turn(nth);
                    assert_eq!(found.turn, expected.turn, "page {number}");
                    assert_eq!(found.workplace, expected.workplace.id(), "page {number}");
                }
                None => assert!(lay_there, "turn {nth}, page {number}"),
            }
        }
        let left = archive.tombstones().unwrap();
        assert!(
            tombstones.iter().all(|it| left.contains(it)),
            "page {number}"
        );
        assert!(archive.is_capturing().unwrap(), "page {number}");
    }
}

/// A file that has only grown has pages of every table at its end.
#[test]
fn a_cut_end_leaves_each_saved_turn_its_workplace_and_its_session() {
    for is_rewritten in [false, true] {
        let (_folder, archive) = new_archive();
        let place = |nth: usize| format!("{:0100}", nth / 2);
        let turn = |nth: usize| reading(&format!("{nth:036}"), &place(nth), 1, &format!("<{nth}>"));
        for nth in 0..80 {
            let mut batch = batch_of(&[turn(nth)]);
            batch.sessions.push(Session {
                id: place(nth),
                title: Some("Queues".into()),
                ..Session::default()
            });
            archive.store(&batch, Arrival::Captured).unwrap();
        }
        if is_rewritten {
            archive.scrub().unwrap();
        }
        let setup = archive.setup.clone();
        drop(archive);
        let whole = std::fs::read(setup.archive_file()).unwrap();
        for end in (PAGE_BYTES..whole.len()).step_by(PAGE_BYTES) {
            std::fs::write(setup.archive_file(), &whole[..end]).unwrap();
            let archive = Archive::open(&setup).unwrap().unwrap();
            assert!(archive.verify().is_err());
            let is_left = |nth: &usize| {
                memchr::memmem::find(&whole[..end], format!("<{nth}>").as_bytes()).is_some()
            };
            let left = Vec::from_iter((0..80).filter(is_left));
            let records = records_in(&archive);
            assert_eq!(records.len(), left.len(), "cut at {end}");
            for (record, &nth) in records.iter().zip(&left) {
                assert_eq!(record.workplace, turn(nth).workplace);
                assert_eq!(
                    archive.sessions_holding(&record.turn.key).unwrap(),
                    [place(nth)]
                );
            }
            let (sessions, losses) = (archive.session_ids().unwrap().len(), archive.losses());
            let untitled = sessions - archive.titled_sessions(|_| true).unwrap().len();
            assert_eq!(
                (losses.titles, losses.sessionless),
                (untitled, 0),
                "cut at {end}"
            );
            assert!(!is_rewritten || untitled <= 1, "cut at {end}");
        }
    }
}

#[test]
fn a_replay_dates_no_turn_anew() {
    let lasting = |from: i64, to: i64| {
        let mut record = reading("a", "shop", 2, "Done.");
        [record.turn.time, record.turn.extent.until] =
            [from, to].map(|it| Timestamp::from_second(it).unwrap());
        record
    };
    for replay in [lasting(900, 900), lasting(900, 905)] {
        for readings in [[lasting(0, 5), replay.clone()], [replay, lasting(0, 5)]] {
            assert_eq!(records_after(|it| store(it, &readings)), [lasting(0, 5)]);
        }
    }
}

fn any_reading() -> impl Strategy<Value = Record> {
    let one_of = |choices: &'static [&'static str]| prop::sample::select(choices);
    let facts = (
        one_of(&["a", "b"]),
        prop::option::of(one_of(&["a", "z"])),
        one_of(&["shop", "payroll", "blog"]),
        1..3u32,
        one_of(&["", "Done.", "Doxx.", "Gone."]),
        1..3u32,
        (
            0..2u32,
            prop::array::uniform2(0..3i64),
            any::<bool>(),
            prop::option::of(one_of(&["abc", "def"])),
        ),
    );
    facts.prop_map(
        |(key, previous, place, records, answer, line, (reader, times, is_rewound, commit))| {
            let mut record = reading(key, place, records, answer);
            record.turn.previous = previous.map(str::to_owned);
            (record.turn.reader, record.turn.is_rewound) = (reader, is_rewound);
            [record.turn.time, record.turn.extent.until] =
                times.map(|it| Timestamp::from_second(it).unwrap());
            record.turn.work.commits.extend(commit.map(str::to_owned));
            let sightings = std::mem::take(&mut record.sightings).into_iter();
            record
                .sightings
                .extend(sightings.map(|it| Sighting { line, ..it }));
            record
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(23),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn storing_in_any_order_and_twice_gives_the_same(
        (readings, shuffled) in prop::collection::vec(any_reading(), 1..8).prop_flat_map(|readings| {
            (Just(readings.clone()), Just([&readings[..], &readings].concat()).prop_shuffle())
        }),
    ) {
        let at_once = records_after(|archive| store(archive, &readings));
        let in_pairs = records_after(|archive| shuffled.chunks(2).for_each(|it| store(archive, it)));
        prop_assert_eq!(at_once, in_pairs);
    }
}
