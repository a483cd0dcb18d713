//! What `whydex archive` does besides catching up: report, export, import and forget.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::conversations::{Pass, capture, finish_erasing};
use super::fresh::Fresh;
use super::projects::Locator;
use super::refresh::Engine;
use super::settled::Settled;
use crate::catalog::{Access, Filter};
use crate::decisions::Verdicts;
use crate::index::Progress;
use whydex_sources::agents::TranscriptFolder;
use whydex_sources::archive::{Archive, Cursors, Drift, Exported, LeftOut, Record, Unreadable};
use whydex_sources::platform::erase_file;
use whydex_sources::{Disk, PrivacyRule, Viewer, Workplace, transcript_files};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ArchiveStatus {
    /// Whether new turns are archived.
    pub enabled: bool,
    pub path: PathBuf,
    pub exists: bool,
    pub bytes: u64,
    pub turns: usize,
    /// Those among the `turns` whose projects have since been excluded.
    pub hidden: usize,
    pub forgotten: usize,
    /// Those from while the archive was off, which are not among the `turns`. Nor are the next.
    pub skipped: u32,
    pub of_other_accounts: usize,
    /// The transcripts on disk that have been read.
    pub transcripts: usize,
    /// Those from which no turn could be read, or which could not be read to their end.
    pub unreadable: Vec<Unreadable>,
    pub drifts: Vec<Drift>,
    /// The agents whose transcripts are not read, since the user has not agreed to that.
    pub unread_agents: Vec<FoundAgent>,
    pub problem: Option<String>,
}

/// The transcripts of one account of one agent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FoundAgent {
    pub agent: String,
    pub title: String,
    /// The first of its folders that is there.
    pub path: PathBuf,
    pub transcripts: usize,
    pub bytes: u64,
}

impl FoundAgent {
    /// Each with its folders, whether or not any of them exists yet.
    pub fn among(
        folders: &[TranscriptFolder],
    ) -> impl Iterator<Item = (Self, &[TranscriptFolder])> {
        folders
            .chunk_by(|one, next| one.account == next.account)
            .map(|own| {
                let files = transcript_files(own, Disk::UNWATCHED);
                let first = own.iter().find(|it| it.path.exists()).unwrap_or(&own[0]);
                let found = Self {
                    agent: first.agent.name().into(),
                    title: first.agent.title().into(),
                    path: first.path.clone(),
                    transcripts: files.len(),
                    bytes: files.iter().map(|file| file.size).sum(),
                };
                (found, own)
            })
    }
}

impl Engine {
    pub(super) fn archive_status(&self, fresh: &Fresh, access: &Access) -> ArchiveStatus {
        let path = self.setup.archive_file();
        let mut status = ArchiveStatus {
            enabled: fresh.is_capturing,
            exists: path.exists(),
            path,
            problem: fresh.archive_problem.clone(),
            drifts: fresh.drifts.clone(),
            ..ArchiveStatus::default()
        };
        if let Err(error) = self.count_archived(fresh, &mut status) {
            status.problem.get_or_insert(format!("{error:#}"));
        }
        // A transcript's path names its project.
        if !access.is_owners() {
            status.unreadable.clear();
        }
        status
    }

    /// It reads all of the archive, so that damage is known while a backup may still have the turns.
    pub(super) fn verified_archive_status(&self, fresh: &Fresh, access: &Access) -> ArchiveStatus {
        let mut status = self.archive_status(fresh, access);
        if let Some(Err(damage)) = fresh.archive().map(|archive| archive.verify()) {
            status.problem = Some(damage.to_string());
        }
        status
    }

    /// Adds `folders` to those that are read. What was said since the archive or their agent was
    /// disabled stays out, unless `backfills`.
    pub fn start_capturing(
        &self,
        viewer: &Viewer,
        folders: &[TranscriptFolder],
        backfills: bool,
        progress: Progress<'_>,
    ) -> Result<()> {
        let archive = Archive::open_or_create(&self.setup)?;
        let disabled = archive.disabled_among(folders)?;
        if backfills {
            archive.admit_skipped()?;
        } else if archive.consent()? == Some(false) || !disabled.is_empty() {
            viewer.ensure_owner("enabling an archive that was disabled")?;
            let locator = &mut Locator::new(&self.setup, Disk::UNWATCHED, None);
            capture(
                &archive,
                Pass::Skipping(disabled),
                Settled::default(),
                &self.setup,
                locator,
                progress,
            )?;
        }
        archive.agree_to(folders)?;
        archive.set_capturing(true)?;
        self.refresh(super::refresh::Refresh::Scan, progress)
            .map(drop)
    }

    fn count_archived(&self, fresh: &Fresh, status: &mut ArchiveStatus) -> Result<()> {
        let Some((turns, archive)) = fresh.turns.as_ref().zip(fresh.archive()) else {
            return Ok(());
        };
        let totals = archive.totals()?;
        (status.forgotten, status.bytes) = (totals.forgotten, totals.bytes);
        status.skipped = archive.count_skipped()?;
        for (_, row) in turns.snapshot.rows() {
            if !turns.layout.exported.contains_key(&row.place) {
                status.of_other_accounts += 1;
            } else if turns.layout.turn_place(row.place).is_none() {
                status.hidden += 1;
            }
        }
        status.turns = totals.turns.saturating_sub(status.of_other_accounts);
        if fresh.is_capturing {
            let coverage = Cursors::open(&self.setup.turns_cache_dir(), archive)?.coverage()?;
            (status.transcripts, status.unreadable) = (coverage.transcripts, coverage.unreadable);
            let [_, unread] = archive.split_by_consent(&turns.layout.transcript_folders)?;
            let found = FoundAgent::among(&unread).map(|(found, _)| found);
            status.unread_agents = found.filter(|it| it.transcripts > 0).collect();
        }
        Ok(())
    }

    /// The ids of the workplaces that are excluded here.
    pub fn excluded_among(&self, workplaces: &[Workplace]) -> Result<HashSet<u64>> {
        Locator::new(&self.setup, Disk::UNWATCHED, None).excluded_among(workplaces)
    }

    /// With `with_private`, the turns of private and excluded projects go too, under their marks.
    pub fn export(
        &self,
        archive: &Archive,
        viewer: &Viewer,
        filter: &Filter,
        with_private: bool,
        output: &mut impl Write,
    ) -> Result<Exported> {
        let mut locator = Locator::new(&self.setup, Disk::UNWATCHED, None);
        let layout = locator.layout_with(&archive.workplaces()?)?;
        let selection = filter.select(&layout, &Access::of(viewer, &layout));
        if let Some(name) = selection.unknown_projects.first() {
            anyhow::bail!("no project matches {name}; `whydex projects` lists them");
        }
        let choose = |Record {
                          turn, workplace, ..
                      }: &Record| {
            let layout = locator.layout_with(std::slice::from_ref(workplace))?;
            let id = workplace.id();
            let passes = filter.admits_turns()
                && filter.admits_agent(&turn.agent)
                && filter.seconds().contains(&turn.time.as_second())
                && (filter.projects.is_empty() || selection.admits_place(id));
            Ok(match (layout.exported.get(&id), layout.turn_place(id)) {
                _ if !passes => Err(LeftOut::Filtered),
                (None, _) => Err(LeftOut::OtherAccount),
                (_, None) if !with_private => Err(LeftOut::Excluded),
                (_, Some(place)) if !with_private && place.is_private() => {
                    let mut marks = place
                        .private_to
                        .iter()
                        .flat_map(|&at| &layout.projects[at].marks);
                    Err(
                        if marks.all(|it| matches!(it.rule, PrivacyRule::LostRecords(_))) {
                            LeftOut::MaybePrivate
                        } else {
                            LeftOut::Private
                        },
                    )
                }
                (Some(workplace), _) => Ok(workplace.clone()),
            })
        };
        // Whoever is given one project is told nothing of the others.
        let mut private = layout.restricted_identities();
        if !filter.projects.is_empty() {
            private.clear();
        }
        archive.export(choose, private.into_iter().cloned(), with_private, output)
    }

    /// Erases the turns with these keys, and refuses them and those of the `tombstones` for good.
    pub fn forget_turns(
        &self,
        archive: &Archive,
        keys: &[String],
        tombstones: &[String],
    ) -> Result<()> {
        // No turn can be taken out of a damaged file, so those go whole, and first.
        if !keys.is_empty() {
            for copy in archive.damaged_copies() {
                erase_file(&copy).with_context(|| format!("cannot erase {}", copy.display()))?;
            }
        }
        archive.forget(keys, tombstones)?;
        if keys.is_empty() {
            return Ok(());
        }
        // Vectors take hours and verdicts cost money, so both are held while every cache is erased.
        let verdicts = Verdicts::load(&self.setup);
        let vectors = self.semantic.models.chosen().copy_of_turn_vectors();
        self.close_turn_index();
        finish_erasing(archive, &self.setup)?;
        verdicts.save_without(keys, &self.setup)?;
        let fresh = self.refresh(super::refresh::Refresh::Scan, &|_, _| {})?;
        let rows = fresh.turns.iter().flat_map(|turns| turns.snapshot.rows());
        let live = rows.map(|(_, row)| row.identity).collect();
        self.semantic
            .models
            .chosen()
            .restore_turn_vectors(vectors, &live)
    }
}
