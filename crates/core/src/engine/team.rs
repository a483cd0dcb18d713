//! Asks the server for what colleagues have shared that bears on a request. None of it is kept.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::fresh::Fresh;
use super::projects::Locator;
use super::refresh::Engine;
use super::request::Request;
use super::warning::Warning;
use crate::catalog::{Access, Filter, Selection};
use crate::index::turn_stamp;
use crate::lines::Target;
use whydex_sources::platform::real_path;
use whydex_sources::remote::{
    Authored, Connection, Content, ExtractRequest, ProjectChoice, Remote, Wanted,
};
use whydex_sources::{Disk, Layout, Project, Setup, Viewer, Workplace};
use whydex_text::mask_secrets;
use whydex_text::note::Source;

const PATIENCE: Duration = Duration::from_secs(8);
/// The part of the hook's deadline that the refresh and the server may take together.
const HOOK_PATIENCE: Duration = Duration::from_millis(250);

pub struct Team {
    pub(super) fresh: Box<Fresh>,
    /// Those of the request's projects that some colleague shares.
    pub(super) known_projects: Vec<String>,
    /// The file that a log is about, from the top of its checkout.
    pub(super) file: Option<PathBuf>,
}

/// One request, and the machine that it is put on.
struct Asking<'a> {
    setup: &'a Setup,
    fresh: &'a Fresh,
    layout: &'a Layout,
    visible: Selection,
    /// The asker's working folder.
    folder: &'a Path,
    request: &'a Request,
}

impl Engine {
    /// Does nothing on a machine with no remote. Whatever goes wrong costs one warning.
    pub fn ask_team(&self, fresh: &mut Fresh, viewer: &Viewer, folder: &Path, request: &Request) {
        match self.team(fresh, viewer, folder, request) {
            Ok(team) => {
                let of_server = team.iter().flat_map(|it| it.fresh.warnings.clone());
                fresh.warnings.extend(of_server);
                fresh.team = team;
            }
            Err(error) => {
                let message = format!("what colleagues have shared is left out: {error:#}");
                fresh.warnings.push(Warning::Remote(message));
            }
        }
    }

    fn team(
        &self,
        fresh: &Fresh,
        viewer: &Viewer,
        folder: &Path,
        request: &Request,
    ) -> Result<Option<Team>> {
        use Request::{Decisions, Evidence, Log, Read, ReadSession, Recall, Search, Show, Why};
        let is_for_the_team = matches!(
            request,
            Search(_)
                | Why(_)
                | Evidence(_)
                | Recall(_)
                | Log(_)
                | Decisions(_)
                | Show(_)
                | Read(_)
                | ReadSession(_)
        );
        let remote = is_for_the_team.then(|| Remote::load(&self.setup));
        let Some(remote) = remote.transpose()?.flatten() else {
            return Ok(None);
        };
        let layout = &*fresh.catalog.layout;
        let asking = Asking {
            visible: Filter::default().select(layout, &Access::of(viewer, layout)),
            setup: &self.setup,
            fresh,
            layout,
            folder,
            request,
        };
        let Some(wanted) = asking.what_may_be_sent(&remote) else {
            return Ok(None);
        };
        let connection = Connection::new(&remote.url, &remote.token)?;
        let mut extract = connection.call(&wanted, asking.patience())?;
        extract.entries.retain(|it| !asking.has_already(it));
        let named = request.named_projects().iter().enumerate();
        let known = named.filter(|(at, _)| !extract.unknown_projects.contains(at));
        Ok(Some(Team {
            known_projects: known.map(|(_, name)| name.clone()).collect(),
            file: match wanted.wanted {
                Wanted::Latest { file, .. } => file.map(PathBuf::from),
                _ => None,
            },
            fresh: Fresh::of_extract(extract, &self.setup, &asking.known_notes())?.into(),
        }))
    }
}

impl Asking<'_> {
    /// `None` if the request tells of a private or excluded project, or needs nothing from the server.
    fn what_may_be_sent(&self, remote: &Remote) -> Option<ExtractRequest> {
        let (mut sent, here) = match self.request.target() {
            Some(target) => (self.edits_of(target)?, self.checkouts_at(self.folder)?),
            None => (self.request.extract()?, self.checkouts_at(self.folder)?),
        };
        sent.only_colleagues = true;
        for choice in sent.projects.iter_mut().filter(|it| it.name.is_some()) {
            *choice = self.project_called(choice.name.as_deref().unwrap_or_default())?;
        }
        let mask = |text: &mut String| *text = mask_secrets(text).into_owned();
        match &mut sent.wanted {
            Wanted::Matching { texts, phrases, .. } => {
                // A phrase is a part of the text, and may be a secret only by what stands before it.
                texts.iter_mut().for_each(mask);
                phrases.retain(|phrase| texts[0].contains(&**phrase));
            }
            Wanted::Named { names, .. } => {
                names.retain(|name| is_an_id(name) && !self.has_named(name));
                if names.is_empty() {
                    return None;
                }
            }
            Wanted::Latest {
                file: Some(file), ..
            } => {
                let path = self.folder.join(&*file);
                let repository = self.checkouts_at(&path)?;
                if Path::new(file).is_absolute() || path.exists() {
                    *file = from_the_top(&path)?;
                    (sent.projects).extend(sent.projects.is_empty().then_some(repository));
                }
            }
            _ => {}
        }
        if let Request::Recall(_) = self.request {
            let is_shared = |it: &ProjectChoice| {
                let mut shares = remote.account.shares.iter();
                shares.any(|share| it.repositories.iter().any(|own| share.project.may_be(own)))
            };
            sent.projects = Vec::from_iter(Some(here).filter(is_shared));
            // A colleague's instructions are for the colleague's agents.
            sent.sources = vec![Source::Memory, Source::Agent, Source::Conversation];
            return (!sent.projects.is_empty()).then_some(sent);
        }
        Some(sent)
    }

    /// No filter narrows it, or a line would go to the next best turn.
    fn edits_of(&self, target: &Target) -> Option<ExtractRequest> {
        let path = real_path(&target.path).ok().filter(|it| it.is_file())?;
        Some(ExtractRequest {
            projects: vec![self.checkouts_at(&path)?],
            wanted: Wanted::Edits {
                file: from_the_top(&path)?,
            },
            ..ExtractRequest::default()
        })
    }

    fn project_called(&self, name: &str) -> Option<ProjectChoice> {
        if Path::new(name).is_absolute() {
            return self.checkouts_at(Path::new(name));
        }
        let found = self.layout.projects_called(name, |_| true);
        let projects = found.iter().map(|&at| &self.layout.projects[at]);
        let is_excluded = self.layout.excluded().any(|it| it.name == name);
        let is_open = !is_excluded && projects.clone().all(|it| !it.is_restricted());
        is_open.then(|| ProjectChoice {
            name: Some(name.to_owned()),
            repositories: projects.filter_map(|it| it.identity.clone()).collect(),
        })
    }

    /// A path is not sent, but only the repository that it lies in. `None` unless that is open.
    fn checkouts_at(&self, path: &Path) -> Option<ProjectChoice> {
        let folder = path
            .ancestors()
            .find(|it| it.is_absolute() && it.is_dir())?;
        let is_here =
            |it: &&Project| it.repository.is_resolved() && it.repository.path() == Some(folder);
        let repositories = match self.layout.projects.iter().find(is_here) {
            Some(known) if known.is_restricted() => return None,
            Some(known) if known.identity.is_some() => Vec::from_iter(known.identity.clone()),
            // A folder that no agent has worked in yet is judged as a turn there would be.
            _ => {
                let workplace = Workplace::of_folder(folder, self.setup);
                let mut all = Vec::from_iter(self.layout.workplaces.values().cloned());
                all.push(workplace.clone());
                let layout = Locator::new(self.setup, Disk::UNWATCHED, None)
                    .layout_with(&all)
                    .ok()?;
                let place = layout
                    .turn_place(workplace.id())
                    .filter(|it| !it.is_private())?;
                Vec::from_iter(layout.project_of(place).identity.clone())
            }
        };
        Some(ProjectChoice {
            name: None,
            repositories,
        })
    }

    fn has_named(&self, name: &str) -> bool {
        let (notes, turns) = (&self.fresh.catalog, self.fresh.turns.as_ref());
        let has_document = self.fresh.catalogs().any(|catalog| {
            let may_see = |doc| self.visible.may_see(catalog.snapshot.row(doc));
            !matches!(catalog.find(name, may_see), Ok(None))
        });
        has_document
            || !matches!(
                turns.unwrap_or(notes).session_called(name, &self.visible),
                Ok(None)
            )
    }

    /// Two people may have imported one export.
    fn has_already(&self, it: &Authored) -> bool {
        let (Content::Turn(record), Some(turns)) = (&it.entry.content, &self.fresh.turns) else {
            return false;
        };
        let docs = turns.snapshot.docs_stamped(turn_stamp(&record.turn.key));
        (docs.iter().flatten()).any(|&doc| self.visible.may_see(turns.snapshot.row(doc)))
    }

    /// Claude Code's team memory is on every colleague's machine.
    fn known_notes(&self) -> impl Fn(u64) -> bool {
        let index = &self.fresh.catalog.snapshot;
        let is_by_name = self.request.filter().is_none();
        move |identity| {
            let mut copies = index.docs_identified_by(&[identity]).into_iter();
            !is_by_name && copies.any(|doc| self.visible.may_see(index.row(doc)))
        }
    }

    fn patience(&self) -> Duration {
        let report = &self.fresh.report;
        let refreshing = report.walk + report.read + report.index + report.commit;
        match self.request {
            Request::Recall(_) if whydex_sources::fault::injected("deadline").is_none() => {
                HOOK_PATIENCE.saturating_sub(refreshing)
            }
            _ => PATIENCE,
        }
    }
}

/// A path as it is in every checkout of its repository.
fn from_the_top(path: &Path) -> Option<String> {
    let top = path.ancestors().find(|it| it.join(".git").exists())?;
    Some(
        path.strip_prefix(top)
            .ok()?
            .to_str()?
            .replace(std::path::MAIN_SEPARATOR, "/"),
    )
}

/// That of a note, a turn or a session. Any other name may say something, and is not sent.
fn is_an_id(name: &str) -> bool {
    name.len() >= 4 && name.bytes().all(|it| it.is_ascii_hexdigit() || it == b'-')
}
