//! The project that a question names, as in "why did we drop redis in shop-api".

use std::ops::Range;

use foldhash::HashSet;

use crate::catalog::Selection;
use whydex_sources::{Layout, ProjectKind};
use whydex_text::{Word, lexicon, words};

/// "In", "the" and "our" at most come before the name.
const MAX_INTRODUCING_WORDS: usize = 2;

pub struct NamedProject {
    /// Several, if they have one name.
    pub projects: Vec<usize>,
    /// The name with the words that introduce it.
    pub span: Range<usize>,
}

/// A name of one word, such as "checkout", may well be meant as a word. It counts as a name only
/// after "in" or the like. The longest name wins, so that `shop-api` is not taken for `shop`.
pub fn project_in(question: &str, layout: &Layout, selection: &Selection) -> Option<NamedProject> {
    let asked = words(question);
    let mut candidates = HashSet::default();
    for word in &asked {
        let places = layout.places_named(&word.text).iter();
        let places = places.filter(|&&place| selection.admits_place(place));
        candidates.extend(places.filter_map(|&place| Some(layout.any_place(place)?.project)));
    }
    let mut named: Vec<(Range<usize>, usize)> = Vec::new();
    for at in candidates {
        let project = &layout.projects[at];
        let name = words(&project.name);
        if project.kind == ProjectKind::Repository && !name.is_empty() {
            let span = mention(&asked, &name, question).or_else(|| ending(&asked, &name, question));
            named.extend(span.map(|span| (span, at)));
        }
    }
    named.sort_by_key(|(span, project)| (std::cmp::Reverse(span.len()), span.start, *project));
    let (span, _) = named.first()?.clone();
    let projects = named
        .iter()
        .filter(|(other, _)| *other == span)
        .map(|(_, project)| *project);
    Some(NamedProject {
        projects: projects.collect(),
        span,
    })
}

/// Where only its slug is known, a project's name may start with the folders above it. So the last
/// words of a name will do, after "in" or the like and joined as a name is.
fn ending(asked: &[Word], name: &[Word], question: &str) -> Option<Range<usize>> {
    (1..name.len().saturating_sub(1)).find_map(|skipped| {
        let span = mention(asked, &name[skipped..], question)?;
        let (_, written) = question[span.clone()].split_once(' ')?;
        written.contains(['-', '_']).then_some(span)
    })
}

fn mention(asked: &[Word], name: &[Word], question: &str) -> Option<Range<usize>> {
    let (prepositions, articles) = (lexicon::list("in-project"), lexicon::list("article"));
    let is_name = |run: &[Word]| {
        run.iter()
            .map(|word| &word.text)
            .eq(name.iter().map(|word| &word.text))
    };
    let start = asked.windows(name.len()).position(is_name)?;
    let mut end = start + name.len();
    let written = asked[start].span.start..asked[end - 1].span.end;
    let goes_on = |rest: &str| rest.starts_with(['-', '_', '/']);
    if goes_on(&question[written.end..]) || question[..written.start].ends_with(['-', '_']) {
        return None;
    }
    let is_called_a_project = asked
        .get(end)
        .is_some_and(|next| lexicon::list("project").contains(&next.text));
    end += usize::from(is_called_a_project);

    let before = (0..start).rev().take(MAX_INTRODUCING_WORDS);
    let preposition = before
        .into_iter()
        .find(|&at| !articles.contains(&asked[at].text))
        .filter(|&at| prepositions.contains(&asked[at].text));
    // In "for the shop cart", the name only describes the next word.
    let has_article = preposition.is_some_and(|at| at + 1 < start);
    let describes_next = has_article
        && !is_called_a_project
        && end < asked.len()
        && question[asked[end - 1].span.end..asked[end].span.start]
            .trim()
            .is_empty();
    let is_written_as_one = name.len() > 1 && !question[written].contains(' ');
    let is_meant =
        is_written_as_one || is_called_a_project || (preposition.is_some() && !describes_next);
    is_meant.then(|| asked[preposition.unwrap_or(start)].span.start..asked[end - 1].span.end)
}
