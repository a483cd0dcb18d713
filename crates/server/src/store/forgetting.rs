//! Erases what an owner has asked the server itself to forget. Their machines learn of it as they sync.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Store;
use whydex_sources::archive::{title_tombstone, tombstone};
use whydex_sources::remote::{Content, Entry};

impl Store {
    /// `id` is that of a turn or a session, as people see it. A title may sum up any turn, and so goes too.
    pub(crate) fn forget(&self, owner: &str, id: i64) -> Result<()> {
        let select = "SELECT entry FROM records WHERE owner = ?1 AND number IN
            (SELECT number FROM records WHERE document = ?2 UNION SELECT number FROM sightings WHERE session = ?2)";
        let mut tombstones = BTreeSet::new();
        for row in self.read(|sql| sql.query(select, &[owner.into(), id.into()]))? {
            if let Content::Turn(record) = row.json::<Entry>(0)?.content {
                tombstones.insert(tombstone(&record.turn.key));
                tombstones.extend(
                    record
                        .sightings
                        .iter()
                        .map(|it| title_tombstone(&it.session)),
                );
            }
        }
        let entries = tombstones
            .into_iter()
            .map(|it| Entry::new(Vec::new(), Content::Forgotten(it)));
        self.append(owner, "", entries.collect(), true)
    }
}
