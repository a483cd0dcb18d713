//! Commit messages are brought up to date only for a request that reads them, so the hook never waits.

use std::sync::{Arc, MutexGuard};

use anyhow::Result;
use foldhash::HashSet;

use super::refresh::Engine;
use super::warning::Warning;
use crate::catalog::{Catalog, Corpus, Selection};
use crate::index::{CommitFeed, Index};
use whydex_sources::{Layout, Place};
use whydex_text::note::Source;

impl Engine {
    /// `None` if there are no commits that `selection` could admit. It loses the repositories that
    /// are not up to date, since one request reads only a few.
    pub fn commits(
        &self,
        layout: &Arc<Layout>,
        selection: &mut Selection,
        warnings: &mut Vec<Warning>,
    ) -> Result<Option<Catalog>> {
        let is_wanted = |place: &Place| selection.admits_place(place.id);
        if !selection.admits_untyped(Source::Commit) || !layout.commit_places.iter().any(is_wanted)
        {
            return Ok(None);
        }
        let (mut index, mut feed) = (self.commit_index(), feed_of(layout, &is_wanted));
        let snapshot = index.follow(&mut feed, false)?;
        warnings.extend(
            index
                .cache_failure()
                .map(|it| Warning::IndexInMemory(it.into())),
        );
        let CommitFeed { stale, put_off, .. } = feed;
        warnings.extend((put_off > 0).then_some(Warning::UnreadHistories(put_off)));
        if !stale.is_empty() {
            selection.keep_places(layout, |place| !stale.contains(&place.id));
        }
        let catalog = Catalog::new(Corpus::Commits, snapshot, layout.clone());
        let has_any = catalog.snapshot.document_count() > 0;
        warnings.retain(|it| !(has_any && matches!(it, Warning::NoMemory(_))));
        Ok(has_any.then_some(catalog))
    }

    /// Reads as many histories as one request would, and says how many are left.
    pub fn read_some_histories(&self, layout: &Layout, is_rebuild: bool) -> Result<usize> {
        if layout.commit_places.is_empty() && !self.setup.commits_cache_dir().exists() {
            return Ok(0);
        }
        let mut feed = feed_of(layout, &|_| true);
        self.commit_index().follow(&mut feed, is_rebuild)?;
        Ok(feed.put_off)
    }

    /// A panic leaves the index closed or whole, and either will do.
    fn commit_index(&self) -> MutexGuard<'_, Index> {
        (self.commit_index.lock()).unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}

fn feed_of<'a>(layout: &'a Layout, is_wanted: &'a dyn Fn(&Place) -> bool) -> CommitFeed<'a> {
    CommitFeed {
        places: &layout.commit_places,
        is_wanted,
        stale: HashSet::default(),
        put_off: 0,
    }
}
