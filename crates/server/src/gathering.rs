//! Picks the extract that a request asks for, from the places that its caller may see.

use anyhow::Result;
use foldhash::HashSet;
use jiff::Timestamp;

use crate::index::patience;
use crate::store::{Lookups, Place};
use crate::{Refused, Service};
use whydex_core::catalog::session_number;
use whydex_core::index::{Searchable, document_id};
use whydex_core::search::{Admitted, Sought};
use whydex_sources::agents::PartKind;
use whydex_sources::remote::{
    Authored, Content, Extract, ExtractRequest, ProjectChoice, Statistics, Wanted,
};
use whydex_text::note::Source;
use whydex_text::{Stemmer, fold, words};

const MAX_TEXTS: usize = 9;
const MAX_TEXT_BYTES: usize = 64 << 10;
/// For any list of names in a request.
const MAX_NAMES: usize = 100;
const MAX_CANDIDATES: usize = 500;
const MAX_SESSIONS: usize = 200;
const SESSIONS_FOR_A_LINE: usize = 50;
/// Only an answer, or a reply that leans on one, is read with the turns around it.
const TURNS_WITH_NEIGHBOURS: usize = 8;
/// That many are read for a note's name, and for a project that a question names.
const FEW_CANDIDATES: usize = 10;
/// A log shows only the start of a prompt or an answer.
const OUTLINE_BYTES: usize = 2000;

struct Gatherer<'a> {
    service: &'a Service,
    request: &'a ExtractRequest,
    places: Vec<Place>,
    extract: Extract,
    is_index_behind: bool,
}

impl Service {
    pub(crate) fn gather(&self, user: &str, request: &ExtractRequest) -> Result<Extract> {
        check(request)?;
        let mut gatherer = Gatherer {
            service: self,
            request,
            places: Vec::new(),
            is_index_behind: false,
            extract: Extract {
                user: user.to_owned(),
                ..Extract::default()
            },
        };
        gatherer.choose_places()?;
        if !gatherer.places.is_empty() {
            gatherer.gather()?;
        }
        Ok(gatherer.extract)
    }
}

fn check(request: &ExtractRequest) -> Result<()> {
    let (texts, names) = match &request.wanted {
        Wanted::Matching { texts, phrases, .. } => (&texts[..], &phrases[..]),
        Wanted::Named { names, .. } => (&[][..], &names[..]),
        Wanted::Latest { file, .. } => (&[][..], file.as_slice()),
        Wanted::Edits { file } => (&[][..], std::slice::from_ref(file)),
        _ => Default::default(),
    };
    let lists = [names, &request.kinds, &request.agents];
    let mut all = lists.into_iter().flatten().chain(texts);
    if texts.len() > MAX_TEXTS
        || request.projects.len() > MAX_NAMES
        || lists.iter().any(|it| it.len() > MAX_NAMES)
        || all.any(|it| it.len() > MAX_TEXT_BYTES)
    {
        let kilobytes = MAX_TEXT_BYTES >> 10;
        return Err(Refused::too_large(format!(
            "a question has at most {MAX_TEXTS} wordings of {kilobytes} KB, and lists of {MAX_NAMES} names"
        )));
    }
    if request.agents.iter().any(|it| it.contains('\0')) {
        return Err(Refused::malformed("an agent's name is no text"));
    }
    Ok(())
}

impl Gatherer<'_> {
    fn choose_places(&mut self) -> Result<()> {
        let (user, request) = (&self.extract.user, self.request);
        let visible = self.service.store.read(|sql| {
            let mut places = Place::shared_with(sql, user)?;
            if !request.only_colleagues {
                places.extend(Place::owned_by(sql, user)?);
            }
            Ok(places)
        })?;
        let chosen = Vec::from_iter(
            request
                .projects
                .iter()
                .map(|it| places_called(it, &visible)),
        );
        self.extract.unknown_projects = (0..chosen.len())
            .filter(|&at| chosen[at].is_empty())
            .collect();
        let wants_turns = request.kinds.is_empty()
            && (request.sources.is_empty() || request.sources.contains(&Source::Conversation));
        let wants_notes =
            request.sources.is_empty() || request.sources.iter().any(|it| it.has_files());
        self.places = visible;
        self.places.retain(|place| {
            (chosen.is_empty() || chosen.iter().any(|ids| ids.contains(&place.id)))
                && if place.holds_turns {
                    wants_turns
                } else {
                    wants_notes
                }
        });
        Ok(())
    }

    fn gather(&mut self) -> Result<()> {
        let numbers = match &self.request.wanted {
            Wanted::Matching {
                texts,
                phrases,
                limit,
            } => self.matching(texts, phrases, *limit)?,
            Wanted::Named {
                names,
                with_sessions,
            } => {
                let found = names.iter().map(|name| self.named(name, *with_sessions));
                found.collect::<Result<Vec<_>>>()?.concat()
            }
            Wanted::Latest { sessions, file } => self.look_up(|it| {
                let (turns, count) = (
                    self.admitted(|it| it.holds_turns),
                    MAX_SESSIONS.min(*sessions),
                );
                let sessions = it.latest_sessions(&turns, file.as_deref(), count)?;
                it.in_sessions(&sessions)
            })?,
            Wanted::Edits { file } => self.look_up(|it| {
                let turns = self.admitted(|it| it.holds_turns);
                let sessions = it.latest_sessions(&turns, Some(file), SESSIONS_FOR_A_LINE)?;
                it.in_sessions(&sessions)
            })?,
            Wanted::Decisions => self.look_up(|it| it.deciding(&self.admitted(|_| true)))?,
            Wanted::Notes => {
                self.look_up(|it| it.deciding(&self.admitted(|it| !it.holds_turns)))?
            }
            Wanted::Activity => {
                let turns = self.admitted(|it| it.holds_turns);
                self.extract.activity = self.look_up(|it| it.activity(&turns))?;
                return Ok(());
            }
            Wanted::Totals => {
                self.extract.totals = self.look_up(|it| it.totals())?;
                return Ok(());
            }
        };
        // Time has passed, in which a share may have ended.
        self.choose_places()?;
        let (mut entries, is_whole) = self.look_up(|it| it.load(&numbers))?;
        match &self.request.wanted {
            Wanted::Latest { .. } => entries.iter_mut().for_each(cut_to_an_outline),
            Wanted::Edits { file } => keep_edits_of(file, &mut entries),
            _ => {}
        }
        self.extract.entries = entries;
        if self.is_index_behind {
            keep_statistics_to_the_entries(&mut self.extract);
            self.extract.shortfall =
                Some("the server's index is behind, so the latest text may be missing".into());
        }
        if !is_whole {
            self.extract.shortfall =
                Some("the server has more than one answer holds; name a project or a time".into());
        }
        Ok(())
    }

    fn matching(&mut self, texts: &[String], phrases: &[String], limit: usize) -> Result<Vec<i64>> {
        let settled = self.look_up(|it| it.settled())?;
        // A first index may be missing although nothing is settled.
        self.is_index_behind =
            self.is_index_behind || !(self.service.follower).wait_for(settled.max(1), patience());
        let (mut numbers, mut best_turns) = (Vec::new(), Vec::new());
        for (nth, text) in texts.iter().enumerate() {
            let (phrases, asked) = (if nth == 0 { phrases } else { &[] }, words(text));
            // People name the repository in their question, and its notes seldom do.
            let is_named = |place: &Place| {
                let name = words(&place.projects[0].name);
                !name.is_empty()
                    && name
                        .iter()
                        .all(|it| asked.iter().any(|word| word.text == it.text))
            };
            for holds_turns in [false, true] {
                let all = self.admitted(|it| it.holds_turns == holds_turns);
                let named = self.admitted(|it| it.holds_turns == holds_turns && is_named(it));
                if all.places.is_empty() {
                    continue;
                }
                let (sought, retriever) = (
                    Sought::new(text, phrases, holds_turns),
                    &self.service.retriever,
                );
                let picked = retriever.pick(&sought, &all, limit.min(MAX_CANDIDATES))?;
                if holds_turns {
                    best_turns.extend(
                        picked
                            .numbers
                            .iter()
                            .take(TURNS_WITH_NEIGHBOURS)
                            .map(|it| it.cast_signed()),
                    );
                }
                numbers.extend(picked.numbers);
                if (1..all.places.len()).contains(&named.places.len()) {
                    numbers.extend(retriever.pick(&sought, &named, FEW_CANDIDATES)?.numbers);
                }
                let known = if holds_turns {
                    &mut self.extract.turns
                } else {
                    &mut self.extract.notes
                };
                add_statistics(known, picked.statistics);
            }
        }
        let around = self.look_up(|it| it.around(&best_turns))?;
        Ok(numbers
            .into_iter()
            .map(u64::cast_signed)
            .chain(around)
            .collect())
    }

    fn named(&mut self, name: &str, with_sessions: bool) -> Result<Vec<i64>> {
        let exactly = |id: u64| (id.cast_signed(), id.cast_signed());
        let (documents, sessions) = match (name.len(), i64::from_str_radix(name, 16)) {
            (digits @ 4..=10, Ok(start @ 0..)) => {
                let missing = 4 * (10 - digits);
                let ids = (start << missing, ((start + 1) << missing) - 1);
                (ids, ids)
            }
            _ => (exactly(document_id(name)), exactly(session_number(name))),
        };
        let found = self.look_up(|it| {
            let documents = it.documents_between(documents.0, documents.1)?;
            let mut sessions = it.sessions_between(sessions.0, sessions.1)?;
            if with_sessions {
                sessions.extend(it.sessions_holding(&documents)?);
            }
            let around = it.around(&documents)?;
            Ok([documents, around, it.in_sessions(&sessions)?].concat())
        })?;
        if found.is_empty() && !with_sessions {
            return self.matching(&[name.to_owned()], &[name.to_owned()], FEW_CANDIDATES);
        }
        Ok(found)
    }

    fn admitted(&self, is_wanted: impl Fn(&Place) -> bool) -> Admitted {
        let request = self.request;
        let places = self.places.iter().filter(|it| is_wanted(it));
        // A note with a bare date passes by the asker's day, which the engine tells exactly.
        let slack = if places.clone().all(|it| it.holds_turns) {
            0
        } else {
            24 * 60 * 60
        };
        let second = |time: Option<Timestamp>, or: Timestamp| time.unwrap_or(or).as_second();
        Admitted {
            places: places.map(|it| it.id.cast_unsigned()).collect(),
            times: second(request.since, Timestamp::MIN) - slack
                ..=second(request.until, Timestamp::MAX) + slack,
            sources: request.sources.clone(),
            kinds: request.kinds.iter().map(|it| it.to_lowercase()).collect(),
            agents: request.agents.clone(),
        }
    }

    fn look_up<T>(&self, work: impl FnOnce(&mut Lookups<'_, '_>) -> Result<T>) -> Result<T> {
        (self.service.store).read(|sql| work(&mut Lookups::among(&self.places, sql)))
    }
}

/// By repository, name or id; failing those, by part of a name.
fn places_called(choice: &ProjectChoice, places: &[Place]) -> Vec<i64> {
    let name = choice.name.as_deref().map(fold);
    let those = |test: &dyn Fn(&Place) -> bool| {
        Vec::from_iter(places.iter().filter(|it| test(it)).map(|it| it.id))
    };
    let exact = those(&|Place {
                            owner, projects, ..
                        }| {
        let names = [fold(&projects[0].name), fold(&projects[0].id(owner))];
        name.as_ref().is_some_and(|it| names.contains(it))
            || choice.repositories.iter().any(|it| projects[0].may_be(it))
    });
    match &name {
        Some(part) if exact.is_empty() && choice.repositories.is_empty() => {
            those(&|it| fold(&it.projects[0].name).contains(part))
        }
        _ => exact,
    }
}

fn add_statistics(known: &mut Option<Statistics>, more: Statistics) {
    match known {
        Some(known) => known.frequencies.extend(more.frequencies),
        None => *known = Some(more),
    }
}

/// An index that is behind may still count a word that only forgotten text had.
fn keep_statistics_to_the_entries(extract: &mut Extract) {
    let (stemmer, entries) = (&mut Stemmer::new(), extract.entries.iter());
    let documents = entries.filter_map(|it| Searchable::of(&it.entry));
    let counts = Vec::from_iter(documents.flat_map(|it| it.terms(stemmer).counts));
    for statistics in extract.notes.iter_mut().chain(&mut extract.turns) {
        (statistics.frequencies).retain(|term, _| counts.iter().any(|it| it.contains_key(term)));
    }
}

/// A turn that commits shows whose work a change was, and the turn before a reply has its reason.
fn keep_edits_of(file: &str, entries: &mut Vec<Authored>) {
    let mut keys = HashSet::default();
    for Authored { entry, .. } in &*entries {
        if let Content::Turn(record) = &entry.content {
            let (turn, is_it) = (&record.turn, |path: &String| {
                path.replace('\\', "/").ends_with(file)
            });
            if turn.work.files.keys().any(is_it) || !turn.work.commits.is_empty() {
                keys.extend(turn.previous.iter().chain([&turn.key]).cloned());
            }
        }
    }
    entries
        .retain(|it| matches!(&it.entry.content, Content::Turn(it) if keys.contains(&it.turn.key)));
}

fn cut_to_an_outline(it: &mut Authored) {
    if let Content::Turn(record) = &mut it.entry.content {
        let turn = &mut record.turn;
        turn.parts
            .retain(|it| matches!(it.kind, PartKind::Prompt | PartKind::Answer));
        for text in turn.parts.iter_mut().map(|it| &mut it.text) {
            text.truncate(text.floor_char_boundary(OUTLINE_BYTES));
        }
        turn.work.files.values_mut().for_each(|lines| lines.clear());
    }
}
