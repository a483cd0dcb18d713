//! Other machines' notes, which give way to this machine's own where they say the same.

use foldhash::HashSet;

use super::{Catalog, Loaded, Selection};
use crate::index::Doc;
use whydex_sources::PlaceRole;

impl Catalog {
    pub fn is_mirrored(&self, doc: Doc) -> bool {
        let place = self.layout.place(self.snapshot.row(doc).place);
        place.is_some_and(|it| it.role == PlaceRole::Mirrored)
    }

    /// Whether a note of this machine that the selection admits has the same text.
    pub(crate) fn has_original(&self, doc: Doc, selection: &Selection) -> bool {
        let index = &self.snapshot;
        let mut copies = (index.docs_identified_by(&[index.row(doc).identity])).into_iter();
        copies.any(|it| !self.is_mirrored(it) && selection.admits(index.row(it)))
    }

    /// Leaves out those of other machines that repeat another of the `docs` in their project.
    pub(crate) fn drop_mirrored_copies(&self, docs: &mut Vec<Doc>) {
        if docs.iter().any(|&doc| self.is_mirrored(doc)) {
            let text = |doc: Doc| (self.place(doc).project, self.snapshot.row(doc).identity);
            let own = docs.iter().filter(|&&doc| !self.is_mirrored(doc));
            let mut seen = HashSet::from_iter(own.map(|&doc| text(doc)));
            docs.retain(|&doc| !self.is_mirrored(doc) || seen.insert(text(doc)));
        }
    }

    /// A name means this machine's note, if it has one.
    pub(super) fn drop_mirrored_namesakes(&self, named: &mut Vec<Loaded>) {
        let has_own = named.iter().any(|it| !self.is_mirrored(it.doc));
        let mut docs = Vec::from_iter(named.iter().map(|it| it.doc));
        self.drop_mirrored_copies(&mut docs);
        named.retain(|it| docs.contains(&it.doc) && !(has_own && self.is_mirrored(it.doc)));
    }
}
