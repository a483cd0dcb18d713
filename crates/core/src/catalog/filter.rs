//! Which notes a request is about, among those that its viewer may be given.

use std::ops::RangeInclusive;

use foldhash::HashSet;
use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::access::Access;
use crate::index::turn_document::REWOUND;
use crate::index::{Row, agent_hash, kind_hash, turn_stamp};
use whydex_sources::{Layout, Place, PlaceRole};
use whydex_text::calendar::Period;
use whydex_text::is_bare_date;
use whydex_text::note::Source;

/// A note must pass every part, and passes a part by matching any of its values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Filter {
    pub kinds: Vec<String>,
    /// Names, ids and absolute paths.
    pub projects: Vec<String>,
    pub sources: Vec<Source>,
    pub agents: Vec<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    /// The asker's days on which `since` and `until` fall. [`Self::between`] sets all four.
    pub first_day: Option<Date>,
    pub last_day: Option<Date>,
}

/// The dates that a filter admits, in Unix seconds.
#[derive(Clone)]
pub struct Dates {
    times: RangeInclusive<i64>,
    /// The same days in UTC, in which bare dates are kept.
    bare_dates: RangeInclusive<i64>,
}

impl Dates {
    pub fn for_row(&self, row: &Row) -> &RangeInclusive<i64> {
        if row.source.has_files() && is_bare_date(row.modified) {
            &self.bare_dates
        } else {
            &self.times
        }
    }
}

/// A filter made ready for one layout and one viewer.
#[derive(Clone)]
pub struct Selection {
    pub access: Access,
    kinds: Vec<u64>,
    sources: Vec<Source>,
    agents: Vec<u16>,
    dates: Dates,
    places: Option<HashSet<u64>>,
    /// The index of turns holds those of excluded projects too, so these are always named.
    turn_places: HashSet<u64>,
    /// By their stamps.
    turns_left_out: HashSet<u64>,
    /// The hash of the kind of the turns that are left out.
    kind_left_out: Option<u64>,
    has_promoted_notes: bool,
    pub unknown_projects: Vec<String>,
}

impl Filter {
    /// Turns paths such as `.` into absolute ones, which mean the same to the daemon.
    pub fn anchor_projects(&mut self) {
        for project in &mut self.projects {
            // The id of a subagent's memory has a slash too.
            let is_path = matches!(project.as_str(), "." | "..")
                || (project.contains(std::path::is_separator)
                    && !project.contains('@')
                    && !project.starts_with('~'));
            if is_path && let Ok(path) = std::path::absolute(&project) {
                *project = path.display().to_string();
            }
        }
    }

    pub fn admits_turns(&self) -> bool {
        self.kinds.is_empty()
            && (self.sources.is_empty() || self.sources.contains(&Source::Conversation))
    }

    pub fn admits_agent(&self, agent: &str) -> bool {
        self.agents.is_empty() || self.agents.iter().any(|it| it == agent)
    }

    /// From the start of one period to the end of the other.
    pub fn between(self, since: Option<Period>, until: Option<Period>) -> Self {
        Self {
            since: since.map(|period| period.since),
            until: until.map(|period| period.until),
            first_day: since.map(|period| period.first_day),
            last_day: until.map(|period| period.last_day),
            ..self
        }
    }

    pub fn dates(&self) -> Dates {
        let in_utc = |time: DateTime| Some(TimeZone::UTC.to_timestamp(time).ok()?.as_second());
        let first = self.first_day.and_then(|day| in_utc(day.into()));
        let last = self.last_day.and_then(|day| in_utc(day.at(23, 59, 59, 0)));
        Dates {
            times: self.seconds(),
            bare_dates: first.unwrap_or(i64::MIN)..=last.unwrap_or(i64::MAX),
        }
    }

    /// The times of the turns that pass, in Unix seconds.
    pub fn seconds(&self) -> RangeInclusive<i64> {
        self.since.map_or(i64::MIN, Timestamp::as_second)
            ..=self.until.map_or(i64::MAX, Timestamp::as_second)
    }

    pub fn select(&self, layout: &Layout, access: &Access) -> Selection {
        let mut places: Vec<&Place> = layout.all_places().filter(|it| access.admits(it)).collect();
        let mut unknown_projects = Vec::new();
        if !self.projects.is_empty() && !layout.is_extract {
            // To an agent, a project that it may not see is one that does not exist.
            let visible: HashSet<usize> = places.iter().map(|place| place.project).collect();
            let mut wanted = HashSet::default();
            for name in &self.projects {
                let mut found = layout.projects_called(name, |project| {
                    access.is_owners() || access.works_in(project) || visible.contains(&project)
                });
                found.retain(|project| visible.contains(project));
                if found.is_empty() {
                    unknown_projects.push(name.clone());
                }
                wanted.extend(found);
            }
            places.retain(|place| wanted.contains(&place.project));
        }
        if !self.agents.is_empty() {
            // Several agents may share a workplace, so turns are picked one by one.
            let is_of_one = |place: &Place| {
                layout
                    .agent_of(place)
                    .is_some_and(|it| self.admits_agent(it))
            };
            places.retain(|place| place.role == PlaceRole::Conversations || is_of_one(place));
        }
        let picks_places =
            !access.is_owners() || !self.projects.is_empty() || !self.agents.is_empty();
        let of_turns = places
            .iter()
            .filter(|place| place.role == PlaceRole::Conversations);
        Selection {
            access: access.clone(),
            turn_places: of_turns.map(|place| place.id).collect(),
            turns_left_out: HashSet::default(),
            kind_left_out: None,
            has_promoted_notes: self.sources.contains(&Source::Promoted),
            kinds: self
                .kinds
                .iter()
                .map(|kind| kind_hash(&kind.to_lowercase()))
                .collect(),
            sources: self.sources.clone(),
            agents: self.agents.iter().map(|it| agent_hash(it)).collect(),
            dates: self.dates(),
            places: picks_places.then(|| places.iter().map(|place| place.id).collect()),
            unknown_projects,
        }
    }
}

impl Selection {
    pub fn admits(&self, row: &Row) -> bool {
        row.is_searchable()
            && self.may_see(row)
            && (row.source != Source::Promoted || self.has_promoted_notes)
            && (self.kinds.is_empty() || self.kinds.contains(&row.kind))
            && (self.sources.is_empty() || self.sources.contains(&row.source))
            && self.dates.for_row(row).contains(&row.modified)
    }

    /// Whether the document is in a place that is admitted, whatever its kind and date.
    pub fn may_see(&self, row: &Row) -> bool {
        if row.source == Source::Conversation {
            self.admits_turns_of(row.place)
                && (self.agents.is_empty() || self.agents.contains(&row.agent))
                && !self.turns_left_out.contains(&row.stamp)
                && Some(row.kind) != self.kind_left_out
        } else {
            self.admits_place(row.place)
        }
    }

    /// Whether it could admit any turn.
    pub fn admits_turns(&self) -> bool {
        !self.turn_places.is_empty() && self.admits_untyped(Source::Conversation)
    }

    /// Whether it could admit anything of a source whose documents have no type.
    pub fn admits_untyped(&self, source: Source) -> bool {
        self.kinds.is_empty() && (self.sources.is_empty() || self.sources.contains(&source))
    }

    pub fn leave_out_turns(&mut self, keys: &[String]) {
        self.turns_left_out
            .extend(keys.iter().map(|key| turn_stamp(key)));
    }

    pub fn admits_turns_of(&self, workplace: u64) -> bool {
        self.turn_places.contains(&workplace)
    }

    pub fn admits_turns_at(&self, time: Timestamp) -> bool {
        self.dates.times.contains(&time.as_second())
    }

    /// Nothing that was taken back is given as what was decided.
    pub fn without_rewound_turns(self) -> Self {
        Self {
            kind_left_out: Some(kind_hash(REWOUND)),
            ..self
        }
    }

    /// They steer no agent any more, but they still hold the reasons for a rule.
    pub fn with_promoted_notes(self) -> Self {
        Self {
            has_promoted_notes: true,
            ..self
        }
    }

    /// Also admits all the places of an extract, which the server has filtered.
    pub fn admit_extract(&mut self, layout: &Layout) {
        if let Some(places) = &mut self.places {
            places.extend(layout.all_places().map(|it| it.id));
        }
        (self.turn_places).extend(layout.turn_places.iter().map(|it| it.id));
    }

    pub fn leave_out_all_turns(&mut self) {
        self.turn_places.clear();
    }

    /// Narrows the places of notes to those that pass `test`.
    pub fn keep_places(&mut self, layout: &Layout, mut test: impl FnMut(&Place) -> bool) {
        let admitted = layout.all_places().filter(|it| self.admits_place(it.id));
        self.places = Some(admitted.filter(|it| test(it)).map(|it| it.id).collect());
    }

    pub fn admits_place(&self, place: u64) -> bool {
        self.places
            .as_ref()
            .is_none_or(|places| places.contains(&place))
    }

    pub fn admits_all_places(&self) -> bool {
        self.places.is_none()
    }

    /// Whether it picks among the notes of a place, and not only among places.
    pub fn picks_notes(&self) -> bool {
        !self.kinds.is_empty()
            || !self.sources.is_empty()
            || self.dates.times != (i64::MIN..=i64::MAX)
    }
}
