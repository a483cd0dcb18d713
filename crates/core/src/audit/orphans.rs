//! `orphaned`: memory whose repository is no longer where it was, and where that may have gone.

use std::fs;
use std::path::{Path, PathBuf};

use super::Check;
use super::finding::{Fault, Finding};
use super::repair::Repair;
use super::run::AuditRun;
use whydex_sources::platform::{HAS_DRIVES, real_path};
use whydex_sources::{Layout, Place, PlaceRole, Project, Repository, has_drive, slug};

/// What an editor, a file manager or Claude Code itself leaves in a folder that it makes again.
const LEFTOVERS: [&str; 5] = [".claude", ".DS_Store", ".idea", ".vscode", "Thumbs.db"];

pub(super) fn check(run: &AuditRun<'_>) -> Vec<Finding> {
    run.each_memory(Check::Orphaned, |place, project| {
        fault(&run.catalog.layout, place, project)
    })
}

fn fault(layout: &Layout, place: &Place, project: &Project) -> Option<Fault> {
    // A second root may be a copy from another machine, whose repositories were never here.
    let was_here = |path: &Path| {
        path.is_absolute() && (project.label.is_none() || path.parent().is_some_and(Path::is_dir))
    };
    let (old, state, real) = match &project.repository {
        _ if place.role != PlaceRole::Memory => return None,
        Repository::Missing(old) if was_here(old) => match real_path(old) {
            Ok(real) => {
                let state = format!("now leads to {} through a symlink", real.display());
                (old, state, Some(real))
            }
            Err(_) => (old, "is gone".to_owned(), None),
        },
        Repository::Resolved(old) if *old != layout.home && is_emptied(old) => {
            (old, "is an empty folder".to_owned(), None)
        }
        _ => return None,
    };
    let new = real.or_else(|| namesake(layout, project, old));
    let destination = new.and_then(|new| NewHome::at(layout, place, new));
    let fix = match &destination {
        // An agent must not learn the path of a private project from another's finding.
        Some(to) if to.is_restricted => "Move these notes to its new memory folder.".into(),
        Some(to) => format!(
            "If the repository is now {}, move these notes to {}.",
            to.repository.display(),
            to.memory.display()
        ),
        None => "If the repository has moved, start Claude Code there once and audit again. If \
                 not, promote what still holds."
            .into(),
    };
    Some(Fault {
        subject: old.display().to_string(),
        message: format!("{} {state}, so these notes no longer load.", old.display()),
        fix,
        repair: destination.filter(|to| to.is_safe).map(|to| Repair::Move {
            from: place.path.clone(),
            to: to.memory,
        }),
        ..Fault::default()
    })
}

/// Whether a repository was moved away, and something such as an editor has made its folder again.
pub(super) fn is_emptied(repository: &Path) -> bool {
    fs::read_dir(repository).is_ok_and(|entries| {
        let mut names = entries.flatten().map(|entry| entry.file_name());
        names.all(|name| LEFTOVERS.iter().any(|leftover| name == *leftover))
    })
}

/// The one other repository that Claude Code knows whose folder has the same name.
fn namesake(layout: &Layout, orphan: &Project, old: &Path) -> Option<PathBuf> {
    let mut namesakes = layout.projects.iter().filter_map(|other| {
        let Repository::Resolved(path) = &other.repository else {
            return None;
        };
        let is_namesake = other.label == orphan.label
            && path.file_name() == old.file_name()
            && other.checkout.as_ref().is_none_or(|main| main == path)
            && !is_emptied(path);
        is_namesake.then_some(path)
    });
    let first = namesakes.next()?;
    namesakes.next().is_none().then(|| first.clone())
}

/// Where an orphan's notes would load again.
struct NewHome {
    repository: PathBuf,
    memory: PathBuf,
    is_restricted: bool,
    /// Whether the notes would load there, and stay as private as they are.
    is_safe: bool,
}

impl NewHome {
    fn at(layout: &Layout, orphan: &Place, repository: PathBuf) -> Option<Self> {
        // From WSL, the slug would be made of a path that Claude Code on Windows never sees.
        if !HAS_DRIVES && has_drive(&layout.project_of(orphan).slug) {
            return None;
        }
        let projects = orphan.path.parent()?.parent()?;
        let memory = projects
            .join(slug(&repository.to_string_lossy()))
            .join("memory");
        let is_there = |project: &&Project| project.repository.path() == Some(&repository);
        let known = layout
            .projects
            .iter()
            .chain(layout.excluded())
            .find(is_there);
        let is_restricted = known.is_some_and(Project::is_restricted);
        let is_safe = (is_restricted || !orphan.is_private())
            && known.is_none_or(|project| project.settings.directories.is_empty())
            && memory != orphan.path
            && !orphan.path.is_symlink();
        Some(Self {
            repository,
            memory,
            is_restricted,
            is_safe,
        })
    }
}
