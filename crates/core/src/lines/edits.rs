//! The turns that edited a file in any checkout of its repository, and those that made a commit.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::scope::Scope;
use crate::index::Doc;
use whydex_sources::archive::TurnOutline;
use whydex_sources::{RepositoryFile, path_in_project};

/// So many of a file's latest turns are read.
const MAX_TURNS: usize = 500;

/// What one turn did to one file.
pub struct Edit {
    pub doc: Doc,
    pub session: String,
    pub turn: TurnOutline,
    /// The hashes of the lines that it wrote there.
    pub lines: BTreeSet<u32>,
    /// Whether only the end of the path says that the file was this repository's.
    pub is_doubtful: bool,
}

impl Edit {
    pub fn time(&self) -> i64 {
        self.turn.time.as_second()
    }

    pub fn has_made(&self, commit: &str) -> bool {
        (self.turn.work.commits.iter()).any(|start| commit.starts_with(start))
    }
}

impl Scope<'_> {
    /// Those of a file under any of its `paths` that began by the time `until`, oldest first.
    pub fn edits(&self, paths: &[&str], until: Option<i64>) -> Result<Vec<Edit>> {
        let Some(turns) = self.turns else {
            return Ok(Vec::new());
        };
        let layout = &turns.layout;
        let (index, top) = (&turns.snapshot, self.tree.top());
        let folder = top.file_name().unwrap_or_default().to_string_lossy();
        let in_folder = index.turns_that_may_have_edited(&folder)?;
        // A server has picked an extract by the repository.
        let is_own = |doc| layout.is_extract || self.projects.contains(&turns.place(doc).project);
        // Claude Code records no remote, so a folder that is gone may have been any repository.
        let is_unidentified = |doc| {
            let project = turns.project(doc);
            project.identity.is_none() && !project.repository.is_resolved() && !layout.is_extract
        };
        let mut edits = Vec::new();
        for path in BTreeSet::from_iter(paths) {
            let here = RepositoryFile::at(&top.join(path));
            let mut docs = index.turns_that_may_have_edited(path)?;
            docs.retain(|&doc| {
                self.visible.admits(index.row(doc))
                    && until.is_none_or(|it| index.row(doc).modified <= it)
                    && (is_own(doc)
                        || is_unidentified(doc)
                        || in_folder.binary_search(&doc).is_ok())
            });
            docs.sort_by_key(|&doc| (!is_own(doc), Reverse(index.row(doc).modified)));
            docs.truncate(MAX_TURNS);
            for mut edit in docs.into_iter().filter_map(|doc| self.read(doc)) {
                let Some(workplace) = layout.workplaces.get(&edit.turn.workplace) else {
                    continue;
                };
                let (is_own, mut doubts) = (is_own(edit.doc), Vec::new());
                let is_namesake = turns.project(edit.doc).repository.name() == Some(&folder);
                for (edited, lines) in &edit.turn.work.files {
                    if !edited.replace('\\', "/").ends_with(&format!("/{path}"))
                        || !self.visible.access.shows(Path::new(edited), layout)
                    {
                        continue;
                    }
                    let fits = path_in_project(edited, workplace)
                        .map(|it| it.replace('\\', "/") == **path);
                    let is_doubtful = match fits {
                        Some(true) if is_own => false,
                        _ if here.covers(Path::new(edited), workplace) => false,
                        None if is_own => true,
                        _ if is_unidentified(edit.doc) => !is_namesake || fits != Some(true),
                        _ => continue,
                    };
                    doubts.push(is_doubtful);
                    edit.lines.extend(lines);
                }
                edit.is_doubtful = !doubts.contains(&false);
                edits.extend((!doubts.is_empty()).then_some(edit));
            }
        }
        edits.sort_by_key(|it| it.turn.time);
        Ok(edits)
    }

    pub fn makers_of(&self, commit: Option<&str>) -> Result<Vec<Edit>> {
        let Some((turns, commit)) = self.turns.zip(commit) else {
            return Ok(Vec::new());
        };
        let docs = turns.snapshot.turns_that_may_have_made(commit)?.into_iter();
        let visible = docs.filter(|&doc| self.visible.admits(turns.snapshot.row(doc)));
        let read = visible.filter_map(|doc| self.read(doc));
        Ok(read.filter(|it| it.has_made(commit)).collect())
    }

    fn read(&self, doc: Doc) -> Option<Edit> {
        let turn = self.turns?.outline(doc)?;
        let sessions = self.turns?.archive()?.sessions_holding(&turn.key).ok()?;
        Some(Edit {
            doc,
            session: sessions.into_iter().next()?,
            turn,
            lines: BTreeSet::new(),
            is_doubtful: false,
        })
    }
}
