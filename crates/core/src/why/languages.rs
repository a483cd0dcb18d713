//! The projects' names and languages, which is all that a model needs to reword a question.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::catalog::{Catalog, Selection};
use whydex_text::StopWords;

const MAX_PROJECTS: usize = 60;
/// So many documents of each project are read, and so much of each.
const SAMPLE: usize = 3;
const SAMPLE_BYTES: usize = 1000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProjectLanguages {
    pub project: String,
    /// Codes such as "en".
    pub languages: BTreeSet<String>,
}

/// Those of the largest projects, of which none is private unless it is `allowed`.
pub fn languages<'a>(
    catalogs: impl Iterator<Item = &'a Catalog>,
    selection: &Selection,
    allowed: &[usize],
) -> Vec<ProjectLanguages> {
    let mut documents = BTreeMap::<&str, Vec<_>>::new();
    for catalog in catalogs {
        for (doc, _) in catalog
            .snapshot
            .rows()
            .filter(|(_, row)| selection.admits(row))
        {
            if catalog
                .place(doc)
                .private_to
                .iter()
                .all(|it| allowed.contains(it))
            {
                documents
                    .entry(&catalog.project(doc).name)
                    .or_default()
                    .push((catalog, doc));
            }
        }
    }
    let mut largest = Vec::from_iter(documents);
    largest.sort_by_key(|(_, documents)| Reverse(documents.len()));
    let describe = |(project, documents): (&str, Vec<(&Catalog, _)>)| {
        let sample = documents.iter().step_by(documents.len().div_ceil(SAMPLE));
        let languages = sample.filter_map(|(catalog, doc)| {
            let body = &catalog.load(*doc)?.document.body;
            Some(
                StopWords::of(&body[..body.floor_char_boundary(SAMPLE_BYTES)])
                    .language()
                    .to_owned(),
            )
        });
        ProjectLanguages {
            project: project.to_owned(),
            languages: languages.collect(),
        }
    };
    largest
        .into_iter()
        .take(MAX_PROJECTS)
        .map(describe)
        .collect()
}
