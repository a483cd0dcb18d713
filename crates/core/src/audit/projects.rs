//! Whether Claude Code arrives at a folder: `slug-collision`, `split` and `not-loaded`.

use std::collections::BTreeMap;
use std::path::Path;

use foldhash::HashSet;

use super::check::Check;
use super::finding::{Fault, Finding};
use crate::catalog::Selection;
use whydex_sources::platform::real_path;
use whydex_sources::{INDEX_FILE, Layout, Place, Project, Role, slug};

/// Where tools put a repository's worktrees, as it shows in a slug.
const WORKTREE_FOLDERS: [&str; 2] = ["--claude-worktrees-", "--worktrees-"];

/// A finding about a whole folder, which is shown at its MEMORY.md if it has one.
pub(super) fn about_folder(place: &Place, project: &Project, fault: Fault) -> Finding {
    // The key is the folder's, and stays when Claude Code writes an index there.
    let mut finding = Finding::new(fault, project, &place.path, 1);
    let index = place.path.join(INDEX_FILE);
    if index.exists() {
        finding.path = index;
    }
    finding
}

pub(super) fn slug_collision(layout: &Layout, place: &Place) -> Option<Finding> {
    let project = layout.project_of(place);
    let known = project
        .repository
        .paths()
        .iter()
        .chain(&project.former_paths);
    let mut paths: Vec<String> = known.map(|path| path.display().to_string()).collect();
    if place.role != Role::Memory || paths.len() < 2 {
        return None;
    }
    paths.sort();
    let paths = paths.join(" and ");
    let fix = if project.former_paths.is_empty() {
        "Rename one of them, or give one its own autoMemoryDirectory."
    } else {
        "Forget the notes of the one that is gone. If it was only renamed, keep this finding."
    };
    let fault = Fault {
        check: Check::SlugCollision,
        message: format!("{paths} share this folder, so each is steered by the other's notes."),
        subject: paths,
        fix: fix.into(),
    };
    Some(about_folder(place, project, fault))
}

pub(super) fn not_loaded(
    layout: &Layout,
    place: &Place,
    memory_forced: Option<bool>,
) -> Option<Finding> {
    let project = layout.project_of(place);
    let settings = &project.settings;
    let fault = |subject: String, message: &str, fix: &str| Fault {
        check: Check::NotLoaded,
        subject,
        message: message.into(),
        fix: fix.into(),
    };
    let fault = if place.role == Role::StrayMemory {
        let names_it = |value: &Path| {
            place
                .path
                .ends_with(value.strip_prefix(".").unwrap_or(value))
        };
        // A relative setting has a finding of its own.
        if place.is_private()
            && settings
                .relative
                .iter()
                .any(|setting| names_it(&setting.value))
        {
            return None;
        }
        fault(
            "never read".into(),
            "Claude Code never reads this folder, so its notes steer nothing.",
            "Promote them to rules, or move them to a project's memory folder.",
        )
    } else if memory_forced == Some(false) {
        fault(
            "off by the environment".into(),
            "CLAUDE_CODE_DISABLE_AUTO_MEMORY switches memory off, so these notes do not load.",
            "Unset the variable to use them again.",
        )
    } else if let (None, Some(off)) = (memory_forced, settings.switched_off()) {
        let (file, line) = (off.file.display(), off.line);
        fault(
            format!("off in {file}"),
            &format!("Memory is switched off at {file}:{line}, so these notes do not load."),
            "Remove autoMemoryEnabled there to use them again.",
        )
    } else {
        let other = settings.directories.first()?;
        let is_in_force = real_path(&other.value).is_ok_and(|real| real == place.real);
        let can_be_replaced = matches!(place.role, Role::Memory | Role::ConfiguredMemory)
            && place.launched_in.is_none();
        if is_in_force || !can_be_replaced {
            return None;
        }
        let (file, line, folder) = (other.file.display(), other.line, other.value.display());
        fault(
            format!("replaced by {folder}"),
            &format!(
                "autoMemoryDirectory at {file}:{line} replaces this folder, so its notes do not \
                 load."
            ),
            &format!("Move them to {folder}."),
        )
    };
    Some(about_folder(place, project, fault))
}

pub(super) fn relative_settings(layout: &Layout, selection: &Selection) -> Vec<Finding> {
    let admitted = layout
        .places
        .iter()
        .filter(|place| selection.admits_place(place.id));
    let asked_about: HashSet<usize> = admitted.map(|place| place.project).collect();
    let mut findings = Vec::new();
    let mut reported = HashSet::default();
    // The user's own settings are in every project's. Going from last to first puts them under
    // the user.
    for (nth, project) in layout.projects.iter().enumerate().rev() {
        if !selection.admits_all_places() && !asked_about.contains(&nth) {
            continue;
        }
        for setting in &project.settings.relative {
            if !reported.insert(&setting.file) {
                continue;
            }
            let fault = Fault {
                check: Check::NotLoaded,
                subject: setting.value.display().to_string(),
                message: format!(
                    "Claude Code ignores autoMemoryDirectory because {:?} is relative, so nothing \
                     there loads.",
                    setting.value
                ),
                fix: "Make the path absolute, or start it with `~/`.".into(),
            };
            findings.push(Finding::new(fault, project, &setting.file, setting.line));
        }
    }
    findings
}

pub(super) fn splits(layout: &Layout, selection: &Selection, memories: &[&Place]) -> Vec<Finding> {
    let mut by_repository = BTreeMap::<_, Vec<&Place>>::new();
    for place in memories.iter().filter(|place| place.role == Role::Memory) {
        let project = layout.project_of(place);
        let repository = (&project.label, main_slug(project));
        by_repository.entry(repository).or_default().push(place);
    }
    let mut findings = Vec::new();
    for ((_, main_slug), mut places) in by_repository {
        places.sort_by_key(|place| (layout.project_of(place).slug != main_slug, &place.path));
        let main = places[0];
        let folder = if !main.is_private() || selection.admits_place(main.id) {
            main.path.display().to_string()
        } else {
            "another folder".into()
        };
        for place in &places[1..] {
            if place.project == main.project || !selection.admits_place(place.id) {
                continue;
            }
            let fault = Fault {
                check: Check::Split,
                subject: main.path.display().to_string(),
                message: format!(
                    "The same repository also has memory in {folder}. A session loads only one of \
                     the two."
                ),
                fix: format!("Move these notes and their MEMORY.md lines to {folder}."),
            };
            findings.push(about_folder(place, layout.project_of(place), fault));
        }
    }
    findings
}

/// The slug of the project's main checkout.
fn main_slug(project: &Project) -> String {
    let own = match &project.checkout {
        Some(checkout) => slug(&checkout.to_string_lossy()),
        None => slug(&project.slug),
    };
    let main = WORKTREE_FOLDERS
        .iter()
        .find_map(|folder| own.split_once(folder));
    main.map_or(&*own, |(main, _)| main).to_owned()
}
