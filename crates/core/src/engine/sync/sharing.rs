//! What the server is given, and which of that the user lets colleagues see.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};

use super::Counts;
use super::exchange::call;
use super::turns::{each_stamp, lots};
use crate::engine::projects::Locator;
use crate::engine::refresh::Engine;
use whydex_sources::archive::Archive;
use whydex_sources::remote::{
    Account, Clearance, Connection, Customs, LastSync, Ledger, Remote, ShareRequest, SyncedProject,
    WhoAmI,
};
use whydex_sources::{Disk, Layout, PlaceRole, Project, walk};
use whydex_text::fold;

/// The notes and turns that are sent or have arrived.
pub struct Offer {
    /// By the projects that each tells of.
    counts: BTreeMap<Vec<SyncedProject>, Counts>,
    layout: std::sync::Arc<Layout>,
}

impl Engine {
    pub fn offer(&self, remote: &Remote) -> Result<Offer> {
        let setup = &self.setup;
        let (_lock, ledger) = match Remote::load(setup)? {
            Some(_) => (Some(Remote::lock(setup)?), Ledger::open(setup)?),
            None => (None, Ledger::empty()?),
        };
        let archive = Archive::open(setup)?;
        let workplaces = archive.as_ref().map(Archive::workplaces).transpose()?;
        let mut locator = Locator::new(setup, Disk::UNWATCHED, None);
        let layout = locator.layout_with(&workplaces.unwrap_or_default())?;
        let customs = Customs::new(&layout, setup, &remote.agent_accounts);
        let mut counts = BTreeMap::<Vec<SyncedProject>, Counts>::new();
        for place in &layout.places {
            let projects = match customs.of_place(place) {
                Clearance::Open(projects) => projects,
                _ if place.role != PlaceRole::Mirrored || place.is_private() => continue,
                _ => vec![customs.synced(layout.project_of(place))],
            };
            let files = walk(place, &layout, Disk::UNWATCHED).files;
            counts.entry(projects).or_default().notes += files.len();
        }
        let mut turns = BTreeMap::<u64, usize>::new();
        if let Some(archive) = &archive {
            each_stamp(archive, 0, |stamp| {
                *turns.entry(stamp.workplace).or_default() += 1;
                Ok(())
            })?;
        }
        for (id, lot) in lots(&layout, &customs, &ledger, &[])? {
            if let (Clearance::Open(projects), Some(count)) = (lot.clearance, turns.get(&id)) {
                counts.entry(projects).or_default().turns += count;
            }
        }
        counts.retain(|_, it| *it != Counts::default());
        Ok(Offer { counts, layout })
    }

    /// Every form that a project has on the server, given its whole name, its id or its path.
    pub fn checkouts_called(&self, name: &str, offer: &Offer) -> Result<Vec<SyncedProject>> {
        let layout = &*offer.layout;
        ensure!(
            !layout.are_marks_in_doubt,
            "nothing is shared while the marks of private projects cannot be read or saved"
        );
        let customs = Customs::new(layout, &self.setup, &BTreeSet::new());
        let named = layout.projects_called_exactly(name).into_iter();
        let named: Vec<&Project> = named.map(|at| &layout.projects[at]).collect();
        let open = named.iter().filter(|it| !it.is_restricted());
        let mut found = BTreeSet::from_iter(open.map(|it| customs.synced(it)));
        let first = match found.first() {
            Some(first) => first.clone(),
            None if named.is_empty() => bail!(
                "no project is called {name}; give a whole name, an id or a path from `whydex projects`"
            ),
            None => bail!("{name} is private, and so is not sent; `whydex projects` says why"),
        };
        // A fork, or a sibling from one template, is told from a copy by its origin and its name.
        let is_checkout = |other: &SyncedProject| {
            let both = first.identity.as_ref().zip(other.identity.as_ref());
            first.key == other.key
                || both.is_some_and(|(own, others)| {
                    own.may_be_same(others)
                        && (own.has_origin_of(others) || first.name == other.name)
                })
        };
        let is_renamed = named.iter().all(|it| it.has_folder_of(named[0]));
        if !is_renamed && !found.iter().all(is_checkout) {
            let ids = Vec::from_iter(named.iter().map(|it| &*it.id)).join(", ");
            bail!("several projects are called {name}; give an id: {ids}");
        }
        let of_text = offer.counts.keys().flatten().cloned();
        found.extend(of_text.filter(is_checkout));
        let mut found = Vec::from_iter(found);
        found.dedup_by(|one, other| one.key == other.key);
        Ok(found)
    }

    /// The user's own shares that `name` stands for. Its project may be gone, or be another machine's.
    pub fn shares_called(
        &self,
        name: &str,
        account: &Account,
        offer: &Offer,
    ) -> Vec<SyncedProject> {
        let checkouts = self.checkouts_called(name, offer).unwrap_or_default();
        let shared = || account.own_shares().map(|it| &it.project);
        let named = shared().filter(|it| fold(&it.name) == fold(name));
        let named = Vec::from_iter(named.chain(&checkouts));
        let is_named = |it: &&SyncedProject| {
            let is_it = |other: &&SyncedProject| {
                let both = it.identity.as_ref().zip(other.identity.as_ref());
                it.key == other.key || both.is_some_and(|(own, others)| own.has_origin_of(others))
            };
            named.iter().any(is_it)
        };
        shared().filter(is_named).cloned().collect()
    }

    pub fn ask_for_account(&self, remote: &Remote) -> Result<Account> {
        let connection = Connection::new(&remote.url, &remote.token)?;
        Ok(call(&connection, &WhoAmI {})?)
    }

    pub fn change_shares(&self, remote: &Remote, request: &ShareRequest) -> Result<()> {
        let connection = Connection::new(&remote.url, &remote.token)?;
        let account = call(&connection, request).context("the shares are as they were")?;
        LastSync::update(&self.setup, |last| {
            let is_begun = |name: &String| request.begin.iter().any(|it| it.name == *name);
            last.ended_shares.retain(|it| !is_begun(it));
        });
        Remote::update(&self.setup, |remote| remote.account = account)
    }
}

impl Offer {
    /// Of the text whose projects pass `test`.
    pub fn total(&self, test: impl Fn(&[SyncedProject]) -> bool) -> Counts {
        let mut total = Counts::default();
        for (_, counts) in self.counts.iter().filter(|(projects, _)| test(projects)) {
            total.notes += counts.notes;
            total.turns += counts.turns;
        }
        total
    }

    pub fn project_names(&self) -> BTreeSet<&str> {
        let naming = self.counts.keys().filter_map(|projects| projects.first());
        naming.map(|it| &*it.name).collect()
    }
}
