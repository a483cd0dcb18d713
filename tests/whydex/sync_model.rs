//! Three machines of one user and one of a colleague write, forget, share, mark and sync in random
//! order, while connections are cut and the server is killed.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use crate::served::*;
use crate::syncing::Machine;
use crate::world::*;

const PROJECTS: [&str; 3] = ["shop", "blog", "payroll"];
/// The owner never shares it.
const UNSHARED: &str = "payroll";
const OWNERS_MACHINES: usize = 3;
const STEPS: usize = 60;

/// Where the next command's connection is cut.
#[derive(Clone, Copy, Debug)]
enum Cut {
    /// After so many bytes of its requests, so that the server may get none of one.
    Request(u64),
    /// After so many bytes of the replies, so that the server has done what the machine never learns.
    Reply(u64),
}

struct Relay {
    url: String,
    cut: Arc<Mutex<Option<Cut>>>,
}

impl Relay {
    fn to(server: &Server) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            cut: Arc::default(),
        };
        let (address, cut) = (server.url.replace("http://", ""), relay.cut.clone());
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Ok(server) = TcpStream::connect(&address) else {
                    continue;
                };
                let limits = match *cut.lock().unwrap() {
                    Some(Cut::Request(bytes)) => [bytes, u64::MAX],
                    Some(Cut::Reply(bytes)) => [u64::MAX, bytes],
                    None => [u64::MAX; 2],
                };
                pass_on(&client, &server, limits[0]);
                pass_on(&server, &client, limits[1]);
            }
        });
        relay
    }
}

fn pass_on(from: &TcpStream, to: &TcpStream, limit: u64) {
    let [from, mut to] = [from, to].map(|it| it.try_clone().unwrap());
    to.set_nodelay(true).unwrap();
    std::thread::spawn(move || {
        let _ = io::copy(&mut (&from).take(limit), &mut to).and_then(|_| to.flush());
        let _ = [from, to].map(|it| it.shutdown(Shutdown::Both));
    });
}

/// A note or a turn, which holds a word that no other has.
struct Text {
    machine: usize,
    project: &'static str,
    /// That of a note.
    file: Option<PathBuf>,
    is_forgotten: bool,
}

struct Model {
    random: fastrand::Rng,
    server: Server,
    is_up: bool,
    relay: Relay,
    /// The last is the colleague's.
    machines: Vec<Machine>,
    texts: BTreeMap<String, Text>,
    /// By machine, the projects that its config has as private.
    private: [BTreeSet<&'static str>; OWNERS_MACHINES],
    /// By project, whether its conversations may be shared too. A cut may leave that unknown.
    may_be_shared: BTreeMap<&'static str, bool>,
    /// The words that were forgotten by a command which reached the server.
    gone: BTreeSet<String>,
}

/// It is not the word itself, since the next turn keeps it.
fn key_of(word: &str) -> String {
    word.replace("canary", "turn")
}

fn words_in(text: &str) -> BTreeSet<String> {
    let words = regex::Regex::new(r"canary\d+x").unwrap();
    words
        .find_iter(text)
        .map(|it| it.as_str().to_owned())
        .collect()
}

impl Model {
    fn new(seed: u64) -> Self {
        let server = Server::new();
        let relay = Relay::to(&server);
        let users = ["owner", "owner", "owner", "colleague"]
            .into_iter()
            .enumerate();
        let machine =
            |(nth, user)| Machine::at(&relay.url, &server, user, &format!("machine{nth}"));
        let machines = Vec::from_iter(users.map(machine));
        for project in PROJECTS {
            machines[0].start(project);
            for machine in &machines[1..] {
                machine.clone_from(&machines[0], project);
            }
        }
        let mut model = Self {
            random: fastrand::Rng::with_seed(seed),
            is_up: true,
            texts: BTreeMap::new(),
            private: Default::default(),
            may_be_shared: BTreeMap::new(),
            gone: BTreeSet::new(),
            server,
            relay,
            machines,
        };
        for (machine, project) in
            (0..OWNERS_MACHINES).flat_map(|it| PROJECTS.map(|name| (it, name)))
        {
            model.write(machine, project);
        }
        model
    }

    fn write(&mut self, machine: usize, project: &'static str) {
        let (word, here) = (
            format!("canary{}x", self.texts.len()),
            &self.machines[machine],
        );
        let said = format!("The decision is {word}.");
        let file = self.random.bool().then(|| here.note(project, &word, &said));
        if file.is_none() {
            let session = format!("{project}-{machine}-{}", self.random.u8(..2));
            here.talk(project, &session)
                .turn(&key_of(&word), &said, "Agreed.");
        }
        let text = Text {
            is_forgotten: false,
            machine,
            project,
            file,
        };
        self.texts.insert(word, text);
    }

    /// With a connection that is cut one time in three.
    fn run(&mut self, machine: usize, arguments: &[&str]) -> Ran {
        let cut = match self.random.u8(..6) {
            0 => Some(Cut::Request(self.random.u64(..3000))),
            1 => Some(Cut::Reply(self.random.u64(..800))),
            _ => None,
        };
        *self.relay.cut.lock().unwrap() = cut;
        let ran = self.machines[machine].run(arguments);
        *self.relay.cut.lock().unwrap() = None;
        println!("{machine} {arguments:?} {cut:?}: {}{}", ran.out, ran.err);
        assert_lacks(&ran.err, "panicked");
        ran
    }

    fn forget(&mut self, machine: usize) {
        let is_here = |(_, it): &(&String, &Text)| {
            let is_users = (it.machine < OWNERS_MACHINES) == (machine < OWNERS_MACHINES);
            !it.is_forgotten && (it.machine == machine || is_users && it.file.is_none())
        };
        let Some((word, text)) = self
            .random
            .choice(Vec::from_iter(self.texts.iter().filter(is_here)))
        else {
            return;
        };
        let (word, file) = (word.clone(), text.file.clone());
        let ran = match &file {
            Some(file) => self.run(machine, &["forget", arg(file), "--yes"]),
            // It fails if the turn has not arrived yet.
            None => self.run(machine, &["archive", "forget", &key_of(&word), "--yes"]),
        };
        self.texts.get_mut(&word).unwrap().is_forgotten = ran.code == 0;
        if ran.code == 0 && !ran.err.contains("forgotten only here") {
            self.gone.insert(word);
        }
    }

    fn set_private(&mut self, machine: usize, projects: BTreeSet<&'static str>) {
        println!("{machine} has as private {projects:?}");
        self.machines[machine].config(format!("private = {:?}", Vec::from_iter(&projects)));
        self.private[machine] = projects;
    }

    fn step(&mut self) {
        let (anyone, owners) = (
            self.random.usize(..=OWNERS_MACHINES),
            self.random.usize(..OWNERS_MACHINES),
        );
        let project = self.random.choice(PROJECTS).unwrap();
        match self.random.u8(..20) {
            0..4 => self.write(anyone, project),
            4..6 => self.forget(anyone),
            6..8 if project != UNSHARED => {
                let has_turns = self.random.bool();
                let arguments = ["remote", "share", project, "--yes", "--notes-only"];
                let is_done = self
                    .run(owners, &arguments[..5 - usize::from(has_turns)])
                    .code
                    == 0;
                let known = self.may_be_shared.entry(project).or_default();
                *known = has_turns || *known && !is_done;
            }
            8 => {
                if self.run(owners, &["remote", "unshare", project]).code == 0 {
                    self.may_be_shared.remove(project);
                }
            }
            9..11 => self.set_private(owners, &self.private[owners] ^ &BTreeSet::from([project])),
            11 => self.set_up(false),
            12..14 => self.check_what_the_server_gives(),
            _ => {
                if self.run(anyone, &["sync"]).code == 0 && anyone < OWNERS_MACHINES {
                    let log = words_in(&self.machines[anyone].log());
                    let is_private =
                        |it: &&String| self.private[anyone].contains(self.texts[*it].project);
                    assert_eq!(log.iter().find(is_private), None);
                }
            }
        }
        if self.random.u8(..3) == 0 {
            self.set_up(true);
        }
    }

    fn set_up(&mut self, is_up: bool) {
        match (std::mem::replace(&mut self.is_up, is_up), is_up) {
            (true, false) => self.server.kill(),
            (false, true) => self.server.start(),
            _ => {}
        }
    }

    /// Of the other user's words.
    fn found_by(&self, machine: usize) -> BTreeSet<String> {
        let found = self.machines[machine].run(&["search", "--json", "--limit", "500", "decision"]);
        let mut words = words_in(&found.out);
        words
            .retain(|it| (self.texts[it].machine < OWNERS_MACHINES) != (machine < OWNERS_MACHINES));
        words
    }

    fn is_shared(&self, text: &Text) -> bool {
        let share = self.may_be_shared.get(text.project);
        text.machine < OWNERS_MACHINES
            && share.is_some_and(|&has_turns| has_turns || text.file.is_some())
    }

    fn check_what_the_server_gives(&mut self) {
        self.set_up(true);
        for word in self.found_by(OWNERS_MACHINES) {
            assert!(
                self.is_shared(&self.texts[&word]),
                "the colleague sees {word}"
            );
        }
        assert_eq!(self.found_by(0), BTreeSet::new());
        let log = self.machines[0].log() + &self.machines[OWNERS_MACHINES].log();
        assert_eq!(&words_in(&log) & &self.gone, BTreeSet::new());
    }

    fn kept(&self, is_wanted: impl Fn(&Text) -> bool) -> BTreeSet<String> {
        let kept = self
            .texts
            .iter()
            .filter(|(_, it)| !it.is_forgotten && is_wanted(it));
        kept.map(|(word, _)| word.clone()).collect()
    }

    fn converge(&mut self) {
        self.set_up(true);
        (0..OWNERS_MACHINES).for_each(|it| self.set_private(it, BTreeSet::new()));
        // The lifts go round, then the text that they set free, and then there is nothing left to do.
        for _ in 0..3 {
            self.machines
                .iter()
                .for_each(|it| drop(it.run(&["sync"]).ok()));
        }
        for (nth, machine) in self.machines.iter().enumerate() {
            let expected =
                self.kept(|it| (it.machine < OWNERS_MACHINES) == (nth < OWNERS_MACHINES));
            assert_eq!(machine.row(&["sync"])["requests"], 1, "machine {nth}");
            assert_eq!(
                words_in(&machine.run(&["list", "--json"]).out),
                expected,
                "machine {nth}"
            );
            assert_eq!(
                words_in(&machine.log()),
                expected,
                "the log of machine {nth}"
            );
        }
        self.check_what_the_server_gives();
        self.machines[1]
            .run(&["remote", "share", "shop", "blog", "--yes"])
            .ok();
        let shared = self.kept(|it| it.machine < OWNERS_MACHINES && it.project != UNSHARED);
        // A cluster is not fed until the lease of the server that was killed has run out.
        eventually("the colleague finds what is shared", || {
            let found = self.found_by(OWNERS_MACHINES);
            assert!(found.is_subset(&shared), "{found:?}");
            found == shared
        });
    }
}

/// `WHYDEX_TEST_SEEDS` asks for more seeds than the usual one.
#[test]
fn machines_converge_with_nothing_lost_revived_or_leaked() {
    let seeds = std::env::var("WHYDEX_TEST_SEEDS").map_or(1, |count| count.parse().unwrap());
    for seed in 0..seeds {
        println!("seed {seed}");
        let mut model = Model::new(seed);
        (0..STEPS).for_each(|_| model.step());
        model.converge();
    }
}
