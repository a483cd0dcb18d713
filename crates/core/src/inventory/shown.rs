//! One note or one turn, whole.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::edited::Edited;
use crate::catalog::{Catalog, DocumentInfo, Loaded, Selection};
use whydex_sources::agents::{PartKind, TurnPart};
use whydex_sources::archive::Record;
use whydex_sources::read_note;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shown {
    #[serde(flatten)]
    pub note: DocumentInfo,
    pub body: String,
    /// The whole file, frontmatter and all. A turn's parts each have a heading.
    pub text: String,
    #[serde(flatten)]
    pub exchange: Option<Exchange>,
}

/// What a turn has besides.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Exchange {
    pub prompt: String,
    pub answer: String,
    pub parts: Vec<TurnPart>,
    #[serde(flatten)]
    pub edited: Edited,
    pub commits: Vec<String>,
    /// The ids of the turns before and after it.
    pub previous: Option<String>,
    pub next: Option<String>,
}

impl Exchange {
    /// Its files and its commits, each under a heading, if it has any.
    pub fn work(&self) -> impl Iterator<Item = (&'static str, String)> {
        let lists = [
            ("Files", &self.edited.file_names),
            ("Commits", &self.commits),
        ];
        let lists = lists.into_iter().filter(|(_, list)| !list.is_empty());
        lists.map(|(heading, list)| (heading, list.join("\n")))
    }
}

pub fn show<'a>(
    catalogs: impl Iterator<Item = &'a Catalog>,
    name: &str,
    selection: &Selection,
    is_raw: bool,
) -> Result<Option<Shown>> {
    for catalog in catalogs {
        let may_see = |doc| selection.may_see(catalog.snapshot.row(doc));
        let mut found = catalog.find(name, may_see)?;
        if found.is_none() && catalog.holds_turns() {
            found = catalog.with_name(name, &may_see)?;
        }
        if let Some(loaded) = found.and_then(|doc| catalog.load_file(doc)) {
            return match &loaded.turn {
                Some(turn) => {
                    let before = catalog.turn_before(&loaded, selection)?;
                    let after = catalog.turn_after(&loaded, selection)?;
                    let ids = [before, after].map(|it| it.map(|it| catalog.id(it.doc)));
                    Ok(shown_turn(catalog, &loaded, &turn.record, ids, selection))
                }
                None if is_raw && !catalog.layout.is_extract => raw_file(catalog, &loaded),
                None => Ok(Shown {
                    note: catalog.info(&loaded),
                    body: loaded.document.body.clone(),
                    text: loaded.document.file_text().to_owned(),
                    exchange: None,
                }),
            }
            .map(Some);
        }
    }
    Ok(None)
}

fn raw_file(catalog: &Catalog, loaded: &Loaded) -> Result<Shown> {
    let read = read_note(&loaded.path)?;
    let as_written = read.parse(&loaded.path);
    Ok(Shown {
        note: DocumentInfo {
            name: as_written.name,
            description: as_written.description,
            ..catalog.info(loaded)
        },
        body: as_written.body,
        text: read.text,
        exchange: None,
    })
}

pub(super) fn shown_turn(
    catalog: &Catalog,
    loaded: &Loaded,
    Record {
        turn, workplace, ..
    }: &Record,
    [previous, next]: [Option<String>; 2],
    visible: &Selection,
) -> Shown {
    let workplace = workplace.id();
    let edits = turn.work.files.keys().map(|path| (path, workplace));
    let section = |part: &TurnPart| format!("# {}\n\n{}\n", part.kind.title(), part.text);
    let sections: Vec<String> = turn.parts.iter().map(section).collect();
    Shown {
        note: catalog.info(loaded),
        body: loaded.document.body.clone(),
        text: sections.join("\n"),
        exchange: Some(Exchange {
            prompt: turn.prompt().to_owned(),
            answer: turn.text_of(PartKind::Answer),
            parts: turn.parts.clone(),
            edited: Edited::of(edits, workplace, &catalog.layout, visible),
            commits: turn.work.commits.iter().cloned().collect(),
            previous,
            next,
        }),
    }
}
