//! Splits a question into its subject, and the hints of where and when to look.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::project::project_in;
use super::reply::Hints;
use crate::catalog::{Catalog, Filter, Selection};
use crate::lines::Target;
use crate::search::{Query, Steering};
use whydex_sources::{Layout, Place};
use whydex_text::calendar::{Mention, period_in};
use whydex_text::{Folded, StopWords, TokenRole, lexicon, local, tokenize, words};

/// Each costs a search.
const MAX_REWORDINGS: usize = 8;

/// A question as it is put.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Inquiry {
    pub query: Query,
    /// Other wordings of it.
    pub also: Vec<String>,
    /// The folder that the asker works in.
    pub asked_in: Option<PathBuf>,
    /// The time that it names, which only the asker's own process can read in the asker's zone.
    pub time: Option<Mention>,
    /// The private projects that a judge may read, by whole name, id or path.
    pub allowed: Vec<String>,
    /// The code that it is about.
    pub target: Option<Target>,
}

pub struct Question {
    /// What is left without the hints, whose words are no evidence.
    pub subject: Query,
    pub also: Vec<Query>,
    pub steering: Steering,
    pub hints: Hints,
    pub allowed: Vec<usize>,
}

impl Inquiry {
    pub fn new(
        query: Query,
        also: Vec<String>,
        asked_in: Option<PathBuf>,
        now: Timestamp,
    ) -> Result<Self> {
        ensure!(!query.text.trim().is_empty(), "the question is empty");
        ensure!(
            also.len() <= MAX_REWORDINGS,
            "there are more than {MAX_REWORDINGS} other wordings"
        );
        Ok(Self {
            time: period_in(&query.text, &local(now)),
            query,
            also,
            asked_in,
            allowed: Vec::new(),
            target: None,
        })
    }

    /// If it begins with a file or a commit, it is about that.
    pub fn or_about_code(self) -> Result<Self> {
        self.or_about_code_unless(&|_| false)
    }

    /// To an asker who cannot look at the disk, a file that `is_hidden` must seem not to exist.
    pub fn or_about_code_unless(mut self, is_hidden: &dyn Fn(&Path) -> bool) -> Result<Self> {
        if let Some(folder) = &self.asked_in {
            self.target = Target::named_in(&self.query.text, folder, is_hidden)?;
            self.query.words_only |= self.target.is_some();
        }
        Ok(self)
    }
}

/// The words after the command `why`, which is part of the question unless they have their own opening.
pub fn as_a_question(text: &str) -> String {
    let has_opening = opens_with(text, "asking-why") || opens_with(text, "asking-what");
    format!("{}{text}", if has_opening { "" } else { "Why " })
}

/// Whether words that were typed with no command are a question, and no keywords.
pub fn is_a_question(text: &str) -> bool {
    opens_with(text, "asking-why")
        || words(text).len() > 2
            && (opens_with(text, "asking-what") || text.trim_end().ends_with(['?', '？']))
}

fn opens_with(text: &str, list: &'static str) -> bool {
    lexicon::list(list).strip_from(&words(text)).is_some()
}

impl Question {
    /// A project that is named, or asked in, also stands for the checkouts of it that the `team` has.
    pub fn understand(
        inquiry: &Inquiry,
        catalog: &Catalog,
        team: Option<&Layout>,
        selection: &Selection,
    ) -> Result<Self> {
        let (asked, asked_in, time) = (
            &inquiry.query,
            inquiry.asked_in.as_deref(),
            inquiry.time.clone(),
        );
        let layout = &catalog.layout;
        let places_of = |layout: &Layout, projects: &[usize]| {
            let mut places = Vec::from_iter(
                layout
                    .all_places()
                    .filter(|it| projects.contains(&it.project)),
            );
            for team in team.iter().filter(|_| !projects.is_empty()) {
                let is_one = |it: &&Place| {
                    projects
                        .iter()
                        .any(|&at| layout.projects[at].may_be_checkout_of(team.project_of(it)))
                };
                places.extend(team.all_places().filter(is_one));
            }
            places.iter().map(|place| place.id).collect()
        };
        let reworded = |text: &String| {
            let query = Query::plain(text, asked.filter.clone())?;
            Ok(Query {
                words_only: true,
                has_whole_words: true,
                ..query
            })
        };
        let mut question = Self {
            subject: asked.clone(),
            also: inquiry
                .also
                .iter()
                .filter(|it| !it.trim().is_empty())
                .map(reworded)
                .collect::<Result<_>>()?,
            steering: Steering::default(),
            hints: Hints::default(),
            allowed: inquiry
                .allowed
                .iter()
                .flat_map(|name| layout.projects_called_exactly(name))
                .collect(),
        };
        question.hints.asks_for_a_fact = opens_with(&asked.text, "asking-what")
            && !lexicon::list("why-label").any_is_in(&Folded::new(&asked.text));

        if let Some(Mention { span, period }) = time
            && !is_a_recurring_time(&asked.text, span.clone())
        {
            question.take_out(span.clone());
            let within = Filter::default().between(Some(period), Some(period));
            question.steering.period = Some(within.dates());
            question.hints.time = Some(asked.text[span].to_owned());
            question.hints.since = Some(period.since);
            question.hints.until = Some(period.until);
        }
        let named_in = |layout| {
            Some((
                layout,
                project_in(&question.subject.text, layout, selection)?,
            ))
        };
        if let Some((layout, named)) = named_in(&**layout).or_else(|| named_in(team?))
            && question.take_out(named.span)
        {
            question.steering.named = places_of(layout, &named.projects);
            question.hints.project = Some(layout.projects[named.projects[0]].name.clone());
        } else if let Some(own) = asked_in.map(|folder| layout.projects_at(folder)) {
            question.steering.own = places_of(layout, &own);
            question.hints.own_project = own.first().map(|&at| layout.projects[at].name.clone());
        }
        Ok(question)
    }

    /// Takes the words out of the subject, unless that would leave nothing to look for.
    fn take_out(&mut self, span: Range<usize>) -> bool {
        let text = &self.subject.text;
        let (before, after) = (text[..span.start].trim_end(), &text[span.end..]);
        let rest = format!("{before}{after}");
        let rest = rest.trim_start_matches([',', ':', ' ']);
        let (stop_words, mut has_subject) = (StopWords::of(text), false);
        tokenize(rest, |token| {
            let is_whole = matches!(token.role, TokenRole::Word | TokenRole::Character);
            has_subject |= is_whole && !stop_words.contains(token.text);
        });
        if has_subject {
            self.subject.text = rest.to_owned();
        }
        has_subject
    }
}

/// As in "why does the fiscal year end in June", where the month is what is asked about.
fn is_a_recurring_time(question: &str, span: Range<usize>) -> bool {
    let (time, present) = (words(&question[span.clone()]), lexicon::list("present"));
    let is_day_or_month = matches!(&time[..], [first, name]
        if ["in", "on"].contains(&&*first.text) && name.text.chars().all(char::is_alphabetic));
    let opening = words(&question[..span.start]);
    is_day_or_month && (opening.iter().take(2)).any(|word| present.contains(&word.text))
}
