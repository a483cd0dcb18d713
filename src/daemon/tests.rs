//! Tests that change the disk at chosen points within a refresh, under the real watcher and engine.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use super::watcher::Watcher;
use whydex_core::engine::{Changes, Engine, Fresh, Refresh, Watch};
use whydex_core::index::Zone;
use whydex_sources::{Aspect, DiskObserver, Scope, Setup};

const MEMORY: &str = "claude/projects/-app/memory";

struct Rig {
    folder: PathBuf,
    engine: Engine,
    watcher: Watcher,
    _scratch: tempfile::TempDir,
}

/// Calls `at_step` just before and just after each watch that a place asks for.
struct Interrupted<'a> {
    rig: &'a Rig,
    next_step: Mutex<usize>,
    at_step: &'a (dyn Fn(usize) + Sync),
}

impl Interrupted<'_> {
    fn step(&self) {
        let mut next_step = self.next_step.lock().unwrap();
        (self.at_step)(*next_step);
        *next_step += 1;
        // The events are in before the refresh goes on, which is the order that drops watches.
        self.rig.watcher.catch_up();
    }
}

impl DiskObserver for Interrupted<'_> {
    fn rely(&self, scope: Scope, aspect: Aspect, path: &Path) {
        let is_step = matches!(scope, Scope::Place(_));
        if is_step {
            self.step();
        }
        self.rig.watcher.rely(scope, aspect, path);
        if is_step {
            self.step();
        }
    }
}

impl Watch for Interrupted<'_> {
    fn take_changes(&self) -> Changes {
        self.rig.watcher.take_changes()
    }
}

impl Rig {
    fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let folder = whydex_sources::platform::real_path(scratch.path()).unwrap();
        let setup = Setup::from_environment(&[folder.join("claude")]).unwrap();
        let setup = Setup {
            home: folder.clone(),
            claude_dir: folder.join("claude"),
            config_file: folder.join("config.toml"),
            ..setup.with_own_files_in(&folder)
        };
        Self {
            engine: Engine::new(setup),
            watcher: Watcher::new(&folder.join("markers")).unwrap(),
            folder,
            _scratch: scratch,
        }
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.folder.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn rename(&self, from: &str, to: &str) {
        fs::rename(self.folder.join(from), self.folder.join(to)).unwrap();
    }

    fn refresh(&self) -> Fresh {
        self.watcher.catch_up();
        let how = Refresh::Watched(&self.watcher);
        self.engine.refresh(how, &|_, _| {}).unwrap()
    }

    /// Returns the number of steps that the refresh took.
    fn refresh_with(&self, at_step: &(dyn Fn(usize) + Sync)) -> usize {
        self.watcher.catch_up();
        let interrupted = Interrupted {
            rig: self,
            next_step: Mutex::new(0),
            at_step,
        };
        let how = Refresh::Watched(&interrupted);
        self.engine.refresh(how, &|_, _| {}).unwrap();
        interrupted.next_step.into_inner().unwrap()
    }

    /// How many notes hold `word`.
    fn count(&self, word: &str) -> usize {
        let mut notes = 0;
        let snapshot = self.refresh().catalog.snapshot;
        snapshot.postings(Zone::Body, word, |_| notes += 1).unwrap();
        notes
    }

    /// Both notes are found, an edit is noticed, and then nothing is scanned.
    #[track_caller]
    fn assert_whole_and_watching(&self, case: &str) {
        assert_eq!(self.count("otter"), 2, "{case}");
        self.write(&format!("{MEMORY}/sub/b.md"), "heron");
        assert_eq!(self.count("heron"), 1, "{case}");
        assert_eq!(self.refresh().report.places_scanned, 0, "{case}");
    }
}

/// A rig whose next refresh walks the memory folder.
fn about_to_walk(memory: &str) -> Rig {
    let rig = Rig::new();
    rig.write(&format!("{memory}/a.md"), "otter");
    rig.write(&format!("{memory}/sub/b.md"), "otter");
    if memory != MEMORY {
        fs::create_dir_all(rig.folder.join(MEMORY).parent().unwrap()).unwrap();
        whydex_sources::platform::symlink(rig.folder.join(memory), rig.folder.join(MEMORY))
            .unwrap();
    }
    rig.refresh();
    rig.write(&format!("{memory}/a.md"), "otter again");
    rig
}

#[test]
fn a_folder_that_is_moved_away_at_any_step_and_back_later_is_not_lost() {
    let steps = about_to_walk(MEMORY).refresh_with(&|_| {});
    assert!(steps >= 4);
    for folder in [MEMORY, "claude/projects/-app", "claude"] {
        for away in 0..steps {
            for back in [away, away + 1, usize::MAX] {
                let rig = about_to_walk(MEMORY);
                rig.refresh_with(&|step| {
                    if step == away {
                        rig.rename(folder, "away");
                    }
                    if step == back {
                        rig.rename("away", folder);
                    }
                });
                if rig.folder.join("away").exists() {
                    rig.rename("away", folder);
                }
                rig.assert_whole_and_watching(&format!("{folder}, {away} to {back}"));
            }
        }
    }
}

#[test]
fn a_folder_that_is_replaced_while_its_parents_are_unwatched_is_not_lost() {
    let rig = about_to_walk(MEMORY);
    rig.refresh_with(&|step| {
        if step == 0 {
            rig.rename("claude", "away");
            rig.rename("away", "claude");
        }
    });
    rig.rename("claude/projects/-app", "old");
    rig.write(&format!("{MEMORY}/a.md"), "otter");
    rig.write(&format!("{MEMORY}/sub/b.md"), "otter");
    rig.assert_whole_and_watching("replaced");
}

#[test]
fn a_symlink_that_leads_elsewhere_for_a_while_leaves_nothing_behind() {
    let steps = about_to_walk("real").refresh_with(&|_| {});
    for away in 0..steps {
        let rig = about_to_walk("real");
        rig.write("other/a.md", "badger");
        let point_to = |target| {
            whydex_sources::platform::symlink(rig.folder.join(target), rig.folder.join("link"))
                .unwrap();
            rig.rename("link", MEMORY);
        };
        rig.refresh_with(&|step| {
            if step == away {
                point_to("other");
            }
        });
        point_to("real");
        assert_eq!(rig.count("badger"), 0, "step {away}");
        rig.assert_whole_and_watching(&format!("step {away}"));
    }
}

#[test]
fn a_folder_that_is_swapped_between_listing_and_reading_is_read_again() {
    let mut rig = Rig::new();
    // No file is recent by this clock, so only its stamp decides whether it is read.
    let later = jiff::Timestamp::MAX;
    rig.engine = Engine::new(Setup {
        clock: whydex_sources::platform::Clock::at(later),
        ..rig.engine.setup.clone()
    });
    // They are more than is read in one step.
    for nth in 0..100 {
        rig.write(&format!("{MEMORY}/n{nth}.md"), &"otter ".repeat(500));
        rig.write(&format!("other/n{nth}.md"), &"heron ".repeat(500));
    }
    let is_swapped = AtomicBool::new(false);
    let swap_once = |_, _| {
        if !is_swapped.swap(true, Ordering::SeqCst) {
            rig.rename(MEMORY, "away");
            rig.rename("other", MEMORY);
        }
    };
    let how = Refresh::Watched(&rig.watcher);
    let snapshot = rig
        .engine
        .refresh(how, &swap_once)
        .unwrap()
        .catalog
        .snapshot;
    assert!(snapshot.may_hold("heron"), "the swap came too late");
    rig.rename(MEMORY, "other");
    rig.rename("away", MEMORY);
    assert_eq!(rig.count("otter"), 100);
}
