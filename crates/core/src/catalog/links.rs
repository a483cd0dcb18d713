//! The notes that a note links to or is linked from. The index narrows them down, so that no folder
//! is read whole, and [`Targets`] then tells where each link really leads.

use anyhow::Result;

use super::filter::Selection;
use super::{Catalog, Loaded};
use crate::index::{Doc, Zone};
use whydex_text::note::{Link, Targets, link_key, links};
use whydex_text::{lines_with_offsets, stem, words};

const MAX_LINKS_FOLLOWED: usize = 16;
const MAX_READ_FOR_A_LINK: usize = 12;
const MAX_READ_FOR_BACKLINKS: usize = 64;

impl Catalog {
    /// The notes that the links in `text`, which is from the note `from`, lead to, in order.
    pub fn linked_from(
        &self,
        from: &Loaded,
        text: &str,
        selection: &Selection,
    ) -> Result<Vec<Loaded>> {
        let mut found = self.follow(from, &links(text))?;
        found.retain(|note| selection.admits(self.snapshot.row(note.doc)));
        Ok(found)
    }

    /// The notes of its folder that link to `target`, in order of path.
    pub fn linking_to(&self, target: &Loaded, selection: &Selection) -> Result<Vec<Loaded>> {
        let mut found = self.load_newest(self.mentioning(target, selection)?);
        found.retain(|other| {
            links(&other.document.body)
                .iter()
                .any(|link| self.leads_to(link, other, target))
        });
        Ok(found)
    }

    /// The notes whose line in the MEMORY.md `index_file` passes `test`.
    pub fn listed_in(
        &self,
        index_file: Doc,
        mut test: impl FnMut(&str) -> bool,
    ) -> Result<Vec<Doc>> {
        let Some(index) = self.load_file(index_file) else {
            return Ok(Vec::new());
        };
        let mut entries = Vec::new();
        for (_, line) in lines_with_offsets(&index.document.body).filter(|(_, line)| test(line)) {
            entries.extend(links(line).into_iter().find(|link| link.is_entry(line)));
        }
        Ok(self
            .follow(&index, &entries)?
            .iter()
            .map(|note| note.doc)
            .collect())
    }

    pub(super) fn leads_to(&self, link: &Link, from: &Loaded, target: &Loaded) -> bool {
        !self.targets([target]).of(link, &from.path).is_empty()
    }

    /// The notes of its folder that hold the words of its name or of its file's, in order.
    pub(super) fn mentioning(&self, target: &Loaded, selection: &Selection) -> Result<Vec<Doc>> {
        let file_name = target
            .path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let mut docs = Vec::new();
        for name in [&*file_name, &target.document.name] {
            docs.extend(self.neighbours_holding(target, name, Zone::Body)?);
        }
        docs.retain(|&doc| selection.admits(self.snapshot.row(doc)));
        docs.sort_unstable();
        docs.dedup();
        Ok(docs)
    }

    /// As many as are worth reading for a link, in order of path.
    pub(super) fn load_newest(&self, mut docs: Vec<Doc>) -> Vec<Loaded> {
        docs.sort_unstable_by_key(|&doc| (std::cmp::Reverse(self.snapshot.row(doc).modified), doc));
        docs.dedup();
        docs.truncate(MAX_READ_FOR_BACKLINKS);
        let mut notes: Vec<Loaded> = self.load_all(&docs).into_iter().flatten().collect();
        notes.sort_by(|a, b| a.path.cmp(&b.path));
        notes
    }

    pub(super) fn follow(&self, from: &Loaded, links: &[Link]) -> Result<Vec<Loaded>> {
        let mut found: Vec<Loaded> = Vec::new();
        for link in links.iter().take(MAX_LINKS_FOLLOWED) {
            let mut docs = self.neighbours_holding(from, &link.target, Zone::Head)?;
            let is_named = |doc: Doc| {
                self.snapshot
                    .path(doc)
                    .is_ok_and(|path| link_key(&path) == link_key(&link.target))
            };
            docs.sort_by_cached_key(|&doc| {
                (
                    !is_named(doc),
                    self.snapshot.row(doc).lengths[Zone::Head as usize],
                )
            });
            docs.truncate(MAX_READ_FOR_A_LINK);
            let candidates: Vec<Loaded> = self.load_all(&docs).into_iter().flatten().collect();
            for &at in self.targets(&candidates).of(link, &from.path) {
                if found.iter().all(|known| known.doc != candidates[at].doc) {
                    found.push(candidates[at].clone());
                }
            }
        }
        Ok(found)
    }

    /// Tells which of `notes` a link leads to.
    pub fn targets<'a>(&self, notes: impl IntoIterator<Item = &'a Loaded>) -> Targets {
        let named = notes
            .into_iter()
            .map(|loaded| (&*loaded.path, &*loaded.document.name));
        Targets::new(named).with_home(&self.layout.home)
    }

    /// The other notes of its folder that have all the words of `name` in `zone`.
    fn neighbours_holding(&self, note: &Loaded, name: &str, zone: Zone) -> Result<Vec<Doc>> {
        let own = self.snapshot.row(note.doc);
        let (mut docs, words) = (self.snapshot.docs_in(own.place)?, words(&link_key(name)));
        docs.retain(|&doc| {
            let row = self.snapshot.row(doc);
            !words.is_empty()
                && row.stamp != own.stamp
                && row.is_searchable()
                && row.source.is_memory_note()
        });
        for word in words {
            docs = self
                .snapshot
                .holding_among(&docs, zone, &stem(&word.text))?;
        }
        Ok(docs)
    }
}
