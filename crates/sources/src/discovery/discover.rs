//! One discovery, step by step: survey each root, mark the projects, and assemble the layout.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::assemble::{assemble, drop_guessed_aliases, take_back_nested_memory};
use super::disk::Disk;
use super::draft::ProjectDraft;
use super::further_folders::settle_further_folders;
use super::layout::Layout;
use super::memo::{PathMemo, RealFolders};
use super::remembered::Remembered;
use super::root_guard::{suspects, unread_roots, withhold};
use super::survey::RootSurvey;
use super::turn_owners::{WorkplaceMatcher, identify_lost_folders};
use crate::agents::{Agent, is_read_by_default, other_agents};
use crate::archive::workplace::Workplace;
use crate::config::file::Config;
use crate::config::roots::{Root, transcript_folders};
use crate::config::setup::Setup;
use crate::privacy::{Caution, GitRecord, PrivacyRecords};
use crate::repositories::git::{Checkout, Git};

/// What every step of one discovery shares.
pub(crate) struct Discovery<'a> {
    pub disk: Disk<'a>,
    pub config: Config,
    pub remembered: &'a Remembered,
    pub real_home: PathBuf,
    /// The agents other than Claude Code whose files are looked for.
    pub agents: Vec<&'static dyn Agent>,
    pub git: Git<'a>,
    pub real_folders: RealFolders,
    pub markers: PathMemo<bool>,
    pub git_records: PathMemo<Option<GitRecord>>,
}

impl<'a> Discovery<'a> {
    pub fn new(setup: &Setup, remembered: &'a Remembered, disk: Disk<'a>) -> Result<Self> {
        let real_folders = RealFolders::default();
        let real_home = real_folders.of(&setup.home, disk);
        let is_installed = |agent: &&dyn Agent| {
            let folders = setup.agent_folders.get(agent.name());
            is_read_by_default(*agent) || folders.is_some_and(|it| it.exist(disk))
        };
        Ok(Self {
            agents: other_agents().filter(is_installed).collect(),
            disk,
            config: Config::load(setup, &remembered.privacy.configs, disk)?,
            remembered,
            real_home: real_home.unwrap_or_else(|| setup.home.clone()),
            git: Git::new(disk),
            real_folders,
            markers: PathMemo::default(),
            git_records: PathMemo::default(),
        })
    }

    /// Also returns what was not yet remembered, and should be.
    pub fn layout(&self, setup: &Setup, workplaces: &BTreeSet<Workplace>) -> (Layout, Remembered) {
        let roots = Root::all(setup, &self.config, self.disk);
        let mut layout = Layout {
            home: setup.home.clone(),
            real_home: self.real_home.clone(),
            agent_folders: setup.agent_folders.clone(),
            managed_folder: setup.managed_folder().to_owned(),
            promoted: setup.data_dir.join("promoted"),
            transcript_folders: transcript_folders(setup, &roots, &self.agents),
            workplaces: workplaces.iter().map(|it| (it.id(), it.clone())).collect(),
            synced_marks: self.remembered.privacy.synced.clone(),
            ..Layout::default()
        };
        // An agent's turns are still the user's once its folder is gone.
        let of_others = other_agents().flat_map(|agent| setup.transcript_folders_of(agent));
        let folders = layout.transcript_folders.iter().cloned().chain(of_others);
        let accounts = folders.filter_map(|it| it.account);
        layout.accounts = accounts.chain([setup.account()]).collect();

        let (mut drafts, mut turns, mut guarded_roots) = (Vec::new(), Vec::new(), BTreeSet::new());
        for root in &roots {
            let (survey, first) = (RootSurvey::new(self, setup, root), drafts.len());
            drafts.extend(survey.repositories(&mut layout.skipped));
            // The first root takes the turns of a root that this machine does not have.
            let own = Vec::from_iter(workplaces.iter().filter(|workplace| {
                let named = roots.iter().find(|root| root.label == workplace.root);
                std::ptr::eq(named.unwrap_or(&roots[0]), root)
                    && workplace.is_of_any(&layout.accounts)
            }));
            let remembered_in = survey.add_agents_memory(&mut drafts, first);
            let worked_in = survey.worked_in(&own, remembered_in);
            if !own.is_empty() {
                let mut matcher = WorkplaceMatcher::new(&survey, &mut drafts, first);
                turns.extend(own.into_iter().map(|it| matcher.projects_of(it)));
            }
            survey.add_further_instructions(&mut drafts, first, worked_in);
            drafts.extend(survey.user_and_agents());
            survey.add_promoted(&mut drafts[first..], &layout);
            guarded_roots.extend(survey.guarded_root);
            layout.roots.push((root.path.clone(), root.label.clone()));
        }
        identify_lost_folders(&mut drafts);
        self.add_mirrored(setup, &mut drafts);
        let privacy = self.mark_all(setup, &mut drafts, guarded_roots);
        settle_further_folders(&mut drafts);

        layout.turn_places = Vec::from_iter(turns.iter().filter_map(|it| it.place(&mut drafts)));
        for turn in &turns {
            let id = turn.workplace.id();
            layout.exported.insert(id, turn.for_export(&drafts));
            layout.worked_in.insert(id, turn.numbers());
        }
        layout.cautions = Caution::all(&self.config, &drafts);
        let paths = self.remembered.paths.new_among(&drafts);
        let withheld = self.remembered.privacy.abandoned_note_folders(&drafts);
        assemble(&mut layout, drafts, withheld, &self.config.shared);
        (layout, Remembered { paths, privacy })
    }

    /// Bystanders are judged along with the projects: they can pass on a mark, and are not indexed.
    fn mark_all(
        &self,
        setup: &Setup,
        drafts: &mut Vec<ProjectDraft>,
        mut to_judge: BTreeSet<PathBuf>,
    ) -> PrivacyRecords {
        let indexed = drafts.len();
        for root in &unread_roots(setup, self) {
            drafts.extend(RootSurvey::new(self, setup, root).repositories(&mut Vec::new()));
        }
        let suspects = suspects(self, drafts, indexed);
        for place in &suspects {
            let folder = place.real.ancestors().nth(usize::from(place.is_file));
            to_judge.extend(folder.map(Path::to_owned));
        }
        drafts.par_extend(to_judge.into_par_iter().map(|real| self.bystander(real)));
        let mut privacy = self.judge(drafts);
        take_back_nested_memory(drafts);
        privacy.learn_note_folders(drafts, &self.remembered.privacy);
        drop_guessed_aliases(drafts);
        let bystanders = drafts.split_off(indexed);
        withhold(self, drafts, &bystanders, suspects);
        privacy
    }

    /// `None` unless `path` leads to a folder.
    pub fn real_folder(&self, path: &Path) -> Option<PathBuf> {
        self.real_folders.of(path, self.disk)
    }

    /// A home folder in git lends its memory to plain folders, which still have their own
    /// instructions and are still projects apart.
    pub fn own_checkout_of(&self, folder: &Path) -> Option<Arc<Checkout>> {
        let checkout = self.git.checkout_of(folder);
        checkout.filter(|checkout| !self.is_home_or_above(&checkout.top))
    }

    /// The home folder and those above it hold every project, and so say nothing of any one.
    pub fn is_home_or_above(&self, folder: &Path) -> bool {
        self.real_home.starts_with(folder)
    }
}
