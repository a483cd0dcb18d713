//! What a catalog of commits does where one of notes reads files.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::{Catalog, Loaded, Masked, Selection};
use crate::index::Doc;

/// Whether it could be a commit's hash, or the start of one.
pub fn may_be_a_hash(name: &str) -> bool {
    (4..=64).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl Catalog {
    /// The message of the commit whose hash starts so, if it is indexed and may be seen.
    pub fn commit(&self, hash: &str, selection: &Selection) -> Result<Option<Loaded>> {
        let doc = self.find_commit(hash, |doc| selection.may_see(self.snapshot.row(doc)))?;
        Ok(doc.and_then(|doc| self.load(doc)))
    }

    /// A commit's id is the start of its hash. Each clone that has the commit has a document for it.
    pub(super) fn find_commit(
        &self,
        hash: &str,
        admitted: impl Fn(Doc) -> bool,
    ) -> Result<Option<Doc>> {
        if !may_be_a_hash(hash) {
            return Ok(None);
        }
        let (hash, digits) = (hash.to_lowercase(), hash.len().min(10));
        let start = u64::from_str_radix(&hash[..digits], 16)?;
        let rows = (self.snapshot.rows()).filter(|(_, row)| row.id >> (4 * (10 - digits)) == start);
        let docs = rows.map(|(doc, _)| doc).filter(|&doc| admitted(doc));
        let whole = docs.filter_map(|doc| Some((self.load(doc)?.commit?.hash.clone(), doc)));
        let mut found = Vec::from_iter(whole.filter(|(whole, _)| whole.starts_with(&hash)));
        found.dedup_by(|a, b| a.0 == b.0);
        ensure!(
            found.len() < 2,
            "more than one commit starts with {hash}; give more of it"
        );
        Ok(found.pop().map(|(_, doc)| doc))
    }

    pub(super) fn load_commit(&self, key: &str, doc: Doc) -> Option<Loaded> {
        let commit = serde_json::from_str(key).ok()?;
        Some(Loaded {
            doc,
            path: self.place(doc).path.clone(),
            document: Masked::of_commit(&commit),
            turn: None,
            commit: Some(Arc::new(commit)),
        })
    }
}
