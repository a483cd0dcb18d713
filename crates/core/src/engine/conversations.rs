//! The part of a refresh that brings the archive, and then the index of turns, up to date.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::projects::Locator;
use super::settled::Settled;
use crate::catalog::Corpus;
use crate::index::{Index, Progress, Snapshot, TurnFeed};
use whydex_sources::agents::TranscriptFolder;
use whydex_sources::archive::{Archive, Arrival, Capture, Cursors, Drift};
use whydex_sources::{Setup, transcript_files};

#[derive(Default)]
pub(super) struct Conversations {
    pub turns: Option<(Corpus, Arc<Snapshot>)>,
    pub is_capturing: bool,
    /// Why some turns, or all, are missing. The notes are answered from all the same.
    pub problem: Option<String>,
    pub drifts: Vec<Drift>,
    pub settled: Settled,
}

impl Conversations {
    /// With no archive, this reads nothing.
    pub fn catch_up(
        setup: &Setup,
        locator: &mut Locator<'_>,
        index: &mut Index,
        settled: Settled,
        is_rebuild: bool,
        progress: Progress<'_>,
    ) -> Self {
        let mut found = Self::default();
        let fill = || -> Result<()> {
            let Some(archive) = Archive::open(setup)? else {
                return Ok(());
            };
            found.is_capturing = archive.is_capturing()?;
            let was_empty = archive.revision()?.sequence == 0;
            if let Err(error) = archive.mask_again_if_outdated() {
                found.problem = Some(format!("secrets in old turns are not erased yet: {error}"));
            }
            if archive.needs_scrubbing()?
                && archive.damage().is_none()
                && let Err(error) = finish_erasing(&archive, setup)
            {
                found.problem = Some(format!("{error:#}"));
            }
            if found.is_capturing && archive.damage().is_none() {
                match capture(&archive, Pass::Storing, settled, setup, locator, progress) {
                    Ok(outcome) => (found.settled, found.drifts) = outcome,
                    Err(error) => {
                        found.problem = Some(format!("new turns are not archived yet: {error:#}"))
                    }
                }
            }
            let mut feed = TurnFeed::new(&archive, was_empty, progress)?;
            let snapshot = index.follow(&mut feed, is_rebuild)?;
            locator.layout_with(&archive.workplaces()?)?;
            if let Some(damage) = archive.damage() {
                found.problem = Some(format!("new turns are not archived, since {damage}"));
            }
            found.turns = Some((Corpus::Turns(archive.into()), snapshot));
            Ok(())
        };
        if let Err(error) = fill() {
            found.problem = Some(format!("conversations are left out: {error:#}"));
        }
        found
    }
}

pub(super) enum Pass {
    /// Stores the new turns of the folders that the user has agreed to.
    Storing,
    /// Keeps only the keys of the new turns of these folders, to refuse them by.
    Skipping(Vec<TranscriptFolder>),
}

pub(super) fn capture(
    archive: &Archive,
    pass: Pass,
    mut settled: Settled,
    setup: &Setup,
    locator: &mut Locator<'_>,
    progress: Progress<'_>,
) -> Result<(Settled, Vec<Drift>)> {
    let mut cursors = Cursors::open(&setup.turns_cache_dir(), archive)?;
    let workplaces = [archive.workplaces()?, cursors.withheld()?].concat();
    let layout = locator.layout_with(&workplaces)?;
    let disk = locator.disk;
    let [agreed, _] = archive.split_by_consent(&layout.transcript_folders)?;
    let (arrival, mut folders) = match pass {
        Pass::Storing => (Arrival::Captured, agreed.clone()),
        Pass::Skipping(folders) => (Arrival::WhileOff, folders),
    };
    let mut capture = Capture {
        archive,
        cursors: &mut cursors,
        arrival,
        excluded_among: &mut |workplaces| locator.excluded_among(workplaces),
        progress,
    };
    capture.release_what_is_no_longer_excluded()?;
    settled.check(archive, capture.cursors)?;
    folders.retain(|folder| !settled.folders.contains(&folder.id()));
    let listed = (!settled.folders.is_empty()).then_some(&*folders);
    let unfinished = capture.run(&transcript_files(&folders, disk), listed)?;
    if disk.is_watched() {
        let watched = folders
            .iter()
            .filter(|it| !it.is_claudes())
            .map(|it| it.id());
        settled.add(
            watched.filter(|id| !unfinished.contains(id)),
            archive,
            &cursors,
        )?;
    }
    let mut drifts = cursors.drifts()?;
    drifts.retain(|drift| agreed.iter().any(|it| it.agent.name() == drift.agent));
    Ok((settled, drifts))
}

/// Removes what is left of forgotten turns. Until that has succeeded, each refresh tries again.
pub(super) fn finish_erasing(archive: &Archive, setup: &Setup) -> Result<()> {
    let erase = || -> Result<()> {
        for cache in setup.all_turns_cache_dirs() {
            Index::erase(&cache)?;
        }
        Ok(archive.scrub()?)
    };
    erase().context("forgotten turns are hidden, but traces of them are still on the disk")
}
