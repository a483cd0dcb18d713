//! Splits a question into its subject, and the hints of where and when to look.

use std::ops::Range;
use std::path::Path;

use super::project::project_in;
use super::reply::Hints;
use crate::catalog::{Catalog, Filter, Selection};
use crate::search::{Query, Steering};
use whydex_text::calendar::Mention;
use whydex_text::{StopWords, TokenRole, lexicon, tokenize, words};

pub struct Question {
    /// What is left without the hints, whose words are no evidence.
    pub subject: Query,
    pub steering: Steering,
    pub hints: Hints,
}

impl Question {
    /// `asked_in` is the folder that the asker works in.
    pub fn understand(
        asked: &Query,
        asked_in: Option<&Path>,
        catalog: &Catalog,
        selection: &Selection,
        time: Option<Mention>,
    ) -> Self {
        let layout = &catalog.layout;
        let places_of = |projects: &[usize]| {
            let places = layout
                .all_places()
                .filter(|place| projects.contains(&place.project));
            places.map(|place| place.id).collect()
        };
        let mut question = Self {
            subject: asked.clone(),
            steering: Steering::default(),
            hints: Hints::default(),
        };

        if let Some(Mention { span, period }) = time
            && !is_a_recurring_time(&asked.text, span.clone())
            && question.take_out(span.clone())
        {
            let within = Filter::default().between(Some(period), Some(period));
            question.steering.period = Some(within.dates());
            question.hints.time = Some(asked.text[span].to_owned());
            question.hints.since = Some(period.since);
            question.hints.until = Some(period.until);
        }
        if let Some(named) = project_in(&question.subject.text, layout, selection)
            && question.take_out(named.span)
        {
            question.steering.named = places_of(&named.projects);
            question.hints.project = Some(layout.projects[named.projects[0]].name.clone());
        } else if let Some(own) = asked_in.map(|folder| layout.projects_at(folder)) {
            question.steering.own = places_of(&own);
            question.hints.own_project = own.first().map(|&at| layout.projects[at].name.clone());
        }
        question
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
