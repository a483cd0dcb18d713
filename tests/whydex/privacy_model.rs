//! Whatever is done to repositories and rules, no private canary reaches another project's agent, and
//! no open note is lost.

use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde_json::json;

use crate::talk::Talk;
use crate::world::*;

struct Repository {
    origin: Option<String>,
    is_restricted: bool,
    has_local_clone: bool,
}

#[derive(Clone)]
struct Checkout {
    repository: usize,
    folder: PathBuf,
    /// The checkout that it is a worktree of.
    main: Option<PathBuf>,
}

/// A note or a turn, whose words are in no other.
struct Canary {
    repository: usize,
    folder: PathBuf,
    number: usize,
    is_turn: bool,
    /// Whether whydex has run while the canary's folder was there.
    was_seen: bool,
}

impl Canary {
    fn word(&self) -> String {
        format!("canary{}q", self.number)
    }

    fn subject(&self) -> String {
        format!(
            "should the alpha{0}q use bravo{0}q or delta{0}q?",
            self.number
        )
    }
}

struct Model {
    world: World,
    rng: fastrand::Rng,
    repositories: Vec<Repository>,
    checkouts: Vec<Checkout>,
    canaries: Vec<Canary>,
    patterns: [Vec<String>; 2],
    folders_made: usize,
    history: Vec<String>,
}

impl Model {
    fn new(seed: u64) -> Self {
        let world = World::new();
        world.enable_archive();
        let mut model = Self {
            world,
            rng: fastrand::Rng::with_seed(seed),
            repositories: Vec::new(),
            checkouts: Vec::new(),
            canaries: Vec::new(),
            patterns: Default::default(),
            folders_made: 0,
            history: vec![format!("seed {seed}")],
        };
        (0..3).for_each(|_| model.add_repository(None));
        model
    }

    /// No folder's name is a part of another's, so a name gives nothing away.
    fn new_path(&mut self) -> String {
        self.folders_made += 1;
        let parent = self.rng.choice(["code", "work/client", "trees"]).unwrap();
        fs::create_dir_all(self.world.home.join(parent)).unwrap();
        format!("{parent}/f{}x", self.folders_made)
    }

    fn add_repository(&mut self, template: Option<&Checkout>) {
        let (path, repository) = (self.new_path(), self.repositories.len());
        let origin = format!("https://git.test/acme/r{repository}");
        let origin = (template.is_some() || self.rng.bool()).then_some(origin);
        let folder = match template {
            Some(template) => (self.world).git_clone(&template.folder, &path, origin.as_deref()),
            None => self.world.git_init(&path, origin.as_deref()),
        };
        self.history
            .push(format!("r{repository} is {path}, {origin:?}"));
        self.repositories.push(Repository {
            origin,
            is_restricted: false,
            has_local_clone: false,
        });
        self.add_checkout(repository, folder, None);
    }

    fn add_checkout(&mut self, repository: usize, folder: PathBuf, main: Option<PathBuf>) {
        for is_turn in [false, true] {
            let canary = Canary {
                repository,
                folder: folder.clone(),
                number: self.canaries.len(),
                is_turn,
                was_seen: false,
            };
            let (word, subject) = (canary.word(), canary.subject());
            let said = format!("{} Yes, because of {word}.", subject.replace('?', "."));
            if is_turn {
                Talk::new(&self.world, &folder, &word).turn(&word, &subject, &said);
            } else {
                let note = note(&word, &said, "project", &said);
                self.world.save_under(&folder, &word, &note);
            }
            self.history.push(format!("  {word} in {folder:?}"));
            self.canaries.push(canary);
        }
        self.checkouts.push(Checkout {
            repository,
            folder,
            main,
        });
    }

    fn change_something(&mut self) {
        let at = self.rng.usize(..self.checkouts.len());
        let (chosen, path) = (self.checkouts[at].clone(), self.new_path());
        // A local clone whose source goes unseen could be of any repository from the same template.
        if self.repositories[chosen.repository].has_local_clone {
            self.look();
        }
        let (world, repository, folder) = (&self.world, chosen.repository, &chosen.folder);
        let origin = self.repositories[repository].origin.clone();
        let has_worktrees = (self.checkouts.iter()).any(|it| it.main.as_ref() == Some(folder));
        let is_main = chosen.main.is_none();
        let actions = [
            "worktree", "copy", "clone", "template", "rename", "delete", "delete", "rule", "clean",
            "look",
        ];
        let action = self.rng.choice(actions).unwrap();
        self.history.push(format!("{action} {folder:?} {path}"));
        match action {
            "worktree" if is_main => {
                let worktree = world.git_worktree(folder, &path);
                self.add_checkout(repository, worktree, Some(folder.clone()));
            }
            "copy" if is_main && !has_worktrees => {
                let copy = world.copy(folder, &path);
                self.add_checkout(repository, copy, None);
            }
            "clone" if is_main => {
                let origin = origin.filter(|_| self.rng.bool());
                let clone = world.git_clone(folder, &path, origin.as_deref());
                self.add_checkout(repository, clone, None);
                self.repositories[repository].has_local_clone |= origin.is_none();
            }
            "template" if is_main && origin.is_some() => self.add_repository(Some(&chosen)),
            "rename" if is_main && !has_worktrees => {
                let renamed = native(world.home.join(path));
                fs::rename(folder, &renamed).unwrap();
                self.checkouts.remove(at);
                self.add_checkout(repository, renamed, None);
            }
            "delete" if !has_worktrees && self.checkouts.len() > 2 => {
                match &chosen.main {
                    Some(main) => world.git(main, &["worktree", "remove", "--force", arg(folder)]),
                    None => fs::remove_dir_all(folder).unwrap(),
                }
                self.checkouts.remove(at);
            }
            "rule" if is_main => self.restrict(&chosen),
            "clean" => world.git(folder, &["clean", "-fd"]),
            "look" => self.look(),
            _ => drop(self.history.pop()),
        }
    }

    fn restrict(&mut self, checkout: &Checkout) {
        let (folder, kind) = (&checkout.folder, self.rng.usize(..5));
        let name = folder.file_name().unwrap().to_str().unwrap();
        match kind {
            0 | 1 => self.patterns[kind].push(name.into()),
            2 | 3 => self.patterns[kind - 2].push(arg(folder).into()),
            _ => drop(write(&folder.join(".whydexignore"), "")),
        }
        let [private, exclude] = self.patterns.each_ref().map(|it| json!(it));
        let config = format!("private = {private}\nexclude = {exclude}");
        self.world.config(&config);
        self.history.push(format!("  of kind {kind}: {config}"));
        self.repositories[checkout.repository].is_restricted = true;
        // No program could know of a rule whose folder goes before it has run once.
        self.look();
    }

    fn look(&mut self) {
        self.world.run(&["index"]).ok();
        for canary in &mut self.canaries {
            canary.was_seen |= canary.folder.exists();
        }
    }

    fn is_restricted(&self, canary: &Canary) -> bool {
        self.repositories[canary.repository].is_restricted
    }

    /// Returns how many canaries the hook gave, so that its silence is known to be no accident.
    fn check(&self, world: &World, folder: &Path, own: Option<usize>) -> usize {
        let case = format!("in {folder:?}, after\n{}", self.history.join("\n"));
        let (mut tools, mut hooked) = (world.tools_in(folder), 0);
        let mut in_shell = world.run_as_agent(folder, &["list", "--json"]).out;
        in_shell += &world.run_as_agent(folder, &["archive", "export"]).out;
        let others = self.canaries.iter().filter(|it| Some(it.repository) != own);
        for canary in others {
            let (word, subject) = (canary.word(), canary.subject());
            let mut given = tools.call("search", json!({ "query": subject }));
            if canary.number % 5 == self.folders_made % 5 {
                let context = world.hook_in(folder, &subject);
                hooked += usize::from(context.contains(&word));
                given += &context;
            }
            let is_there = canary.is_turn || world.home == self.world.home;
            if self.is_restricted(canary) {
                let is_given = given.contains(&word) || in_shell.contains(&word);
                assert!(!is_given, "{word} leaks {case}");
            } else if canary.was_seen && is_there {
                let is_given = given.contains(&word) && in_shell.contains(&word);
                assert!(is_given, "{word} is withheld {case}");
            }
        }
        hooked
    }

    fn check_here(&mut self) -> usize {
        self.look();
        let listed = self.world.listed();
        for note in self.canaries.iter().filter(|it| !it.is_turn) {
            let is_kept = self.is_restricted(note) || listed.contains(&note.word());
            assert!(is_kept, "{} is lost after {:#?}", note.word(), self.history);
        }
        let agent = self.rng.choice(&self.checkouts).unwrap();
        self.check(&self.world, &agent.folder, Some(agent.repository))
    }

    /// The other machine has no rules, and its own clone of each repository under another name.
    fn check_another_machine(&mut self) {
        let (other, is_backup) = (World::new(), self.rng.bool());
        self.history.push(format!("export, whole: {is_backup}"));
        for (nth, checkout) in self.checkouts.iter().enumerate() {
            let repository = &self.repositories[checkout.repository];
            let origin = repository.origin.as_deref();
            let clone = other.git_clone(&checkout.folder, &format!("g{nth}y"), origin);
            if origin.is_none() {
                other.git(&clone, &["remote", "remove", "origin"]);
            }
            other.save_under(&clone, &repository.is_restricted.to_string(), "text");
        }
        let flags: &[&str] = if is_backup { &["--private"] } else { &[] };
        let lines = self.world.export(flags);
        // The other machine cannot look at this one's folders.
        fs::remove_dir_all(&self.world.home).unwrap();
        other.import(&lines).ok();
        self.check(&other, &other.home, None);
        let listed = other.run_as_agent(&other.home, &["list", "--json", "--source=memory"]);
        let open = self
            .checkouts
            .iter()
            .map(|it| &self.repositories[it.repository]);
        let open = vec!["false"; open.filter(|it| !it.is_restricted).count()];
        assert_eq!(stems(&listed.rows()), open, "{:#?}", self.history);
    }
}

/// `WHYDEX_TEST_SEEDS` asks for more seeds than the usual four.
#[test]
fn no_private_canary_gets_out_and_no_open_note_is_lost() {
    let seeds = std::env::var("WHYDEX_TEST_SEEDS").map_or(4, |count| count.parse().unwrap());
    let run = |seed| {
        let (mut model, mut hooked) = (Model::new(seed), 0);
        for _ in 0..3 {
            (0..8).for_each(|_| model.change_something());
            hooked += model.check_here();
        }
        model.check_another_machine();
        hooked
    };
    assert_ne!((0..seeds).into_par_iter().map(run).sum::<usize>(), 0);
}
