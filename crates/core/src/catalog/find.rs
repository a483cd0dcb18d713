//! The document that a person or an agent names.

use std::path::Path;

use anyhow::{Result, bail};

use super::{Catalog, Corpus, Loaded};
use crate::index::{Doc, document_id};
use whydex_sources::platform::real_path;
use whydex_text::{fold, stem, words};

/// Of the notes that hold all the words of a name, so many of those with the shortest heads are read.
const MAX_READ_FOR_A_NAME: usize = 2000;
const MAX_NAMESAKES_LISTED: usize = 5;

impl Catalog {
    /// Among those `admitted`, the file or the turn that `name` stands for. It is an id, the start of
    /// one, an absolute path, a turn's key, or a name that only one note has.
    pub fn find(&self, name: &str, admitted: impl Fn(Doc) -> bool) -> Result<Option<Doc>> {
        if let Corpus::Commits = self.corpus {
            return self.find_commit(name, admitted);
        }
        if let Some(doc) = self.with_id(name, &admitted)? {
            return Ok(Some(doc));
        }
        match &self.corpus {
            Corpus::Turns(archive) => {
                Ok(self.find_turn(archive, name)?.filter(|&doc| admitted(doc)))
            }
            _ if Path::new(name).is_absolute() => Ok(self.at_path(name, &admitted)),
            _ => self.with_name(name, &admitted),
        }
    }

    fn with_id(&self, id: &str, admitted: &impl Fn(Doc) -> bool) -> Result<Option<Doc>> {
        let (4..=10, Ok(start)) = (id.len(), u64::from_str_radix(id, 16)) else {
            return Ok(None);
        };
        let has_it = |&doc: &Doc| self.snapshot.row(doc).id >> (4 * (10 - id.len())) == start;
        let mut found = self.files().filter(has_it).filter(|&doc| admitted(doc));
        let first = found.next();
        if found.next().is_some() {
            bail!("more than one note has the id {id}; give the whole id or the path");
        }
        Ok(first)
    }

    fn at_path(&self, name: &str, admitted: &impl Fn(Doc) -> bool) -> Option<Doc> {
        let files = || self.files().filter(|&doc| admitted(doc));
        // Hits are printed as `path:line`, and get pasted that way.
        let path = name
            .rsplit_once(':')
            .filter(|(_, line)| line.parse::<u32>().is_ok())
            .map_or(name, |(path, _)| path);
        let id = document_id(path);
        let is_indexed_so = |&doc: &Doc| {
            self.snapshot.row(doc).id == id && self.snapshot.path(doc).is_ok_and(|it| it == path)
        };
        files().find(is_indexed_so).or_else(|| {
            let real = real_path(path).ok()?;
            let is_same_file = |doc| {
                let found = self.snapshot.path(doc);
                found.is_ok_and(|found| real_path(&found).is_ok_and(|found| found == real))
            };
            files().find(|&doc| real.starts_with(&self.place(doc).real) && is_same_file(doc))
        })
    }

    /// A turn's name is the start of its prompt. [`Self::find`] leaves those out, since it also names
    /// what is to be erased.
    pub fn with_name(&self, name: &str, admitted: &impl Fn(Doc) -> bool) -> Result<Option<Doc>> {
        let terms: Vec<String> = words(name).iter().map(|it| stem(&it.text).into()).collect();
        let holding = self.snapshot.docs_holding_all(&terms)?;
        let mut docs: Vec<Doc> = holding.iter().filter(|&doc| admitted(doc)).collect();
        docs.sort_by_key(|&doc| self.snapshot.row(doc).lengths);
        docs.truncate(MAX_READ_FOR_A_NAME);
        let wanted = fold(name.trim());
        let mut named: Vec<Loaded> = self.load_all(&docs).into_iter().flatten().collect();
        named.retain(|loaded| fold(&loaded.document.name) == wanted);
        named.sort_by(|a, b| a.path.cmp(&b.path));
        named.dedup_by(|a, b| a.path == b.path && a.turn.is_none());
        self.drop_mirrored_namesakes(&mut named);
        if named.len() > 1 {
            let describe =
                |it: &Loaded| format!("{} ({})", self.id(it.doc), self.project(it.doc).name);
            let ids: Vec<String> = named
                .iter()
                .take(MAX_NAMESAKES_LISTED)
                .map(describe)
                .collect();
            bail!(
                "{} {} are called {name}; give an id: {}",
                named.len(),
                self.corpus.name(),
                ids.join(", ")
            );
        }
        Ok(named.pop().map(|loaded| loaded.doc))
    }
}
