//! Whether Claude Code finds a folder at all: `orphaned`, `slug-collision`, `split` and `not-loaded`.

use std::collections::BTreeMap;
use std::path::Path;

use foldhash::HashSet;

use super::{Check, Finding};
use crate::catalog::Selection;
use crate::sources::{INDEX_FILE, Layout, Place, Project, Repository, Role, slug};

/// Where tools put a repository's worktrees, as it shows in a slug.
const WORKTREE_FOLDERS: [&str; 2] = ["--claude-worktrees-", "--worktrees-"];

pub(super) fn check(
    layout: &Layout,
    selection: &Selection,
    memory_forced: Option<bool>,
    has_notes: impl Fn(&Place) -> bool,
) -> Vec<Finding> {
    let memories: Vec<&Place> = layout
        .places
        .iter()
        .filter(|place| place.role != Role::Instructions && has_notes(place))
        .collect();
    let mut findings = splits(layout, selection, &memories);
    for place in memories
        .iter()
        .filter(|place| selection.admits_place(place.id))
    {
        let project = layout.project_of(place);
        findings.extend(lost_repository(place, project));
        findings.extend(not_loaded(place, project, memory_forced));
    }
    let places_of = |at: usize| {
        layout
            .places
            .iter()
            .filter(move |place| place.project == at)
    };
    let mut seen = HashSet::default();
    // Last to first, so that the user's own settings are reported under the user.
    for (at, project) in layout
        .projects
        .iter()
        .enumerate()
        .rev()
        .filter(|(_, project)| !project.settings.relative.is_empty())
    {
        let is_asked_about = selection.admits_all_places()
            || places_of(at).any(|place| selection.admits_place(place.id));
        for setting in project
            .settings
            .relative
            .iter()
            .filter(|setting| is_asked_about && seen.insert(&setting.file))
        {
            let message = format!(
                "Claude Code ignores autoMemoryDirectory because {:?} is relative, so nothing there loads.",
                setting.value
            );
            let fix = "Make the path absolute, or start it with `~/`.";
            findings.push(Finding::new(
                Check::NotLoaded,
                project,
                &setting.file,
                setting.line,
                &message,
                fix,
            ));
        }
    }
    findings
}

/// About a whole folder, and so at its MEMORY.md if it has one.
fn about(place: &Place, project: &Project, check: Check, message: &str, fix: &str) -> Finding {
    let index = Some(place.path.join(INDEX_FILE)).filter(|index| index.exists());
    Finding::new(
        check,
        project,
        index.as_ref().unwrap_or(&place.path),
        1,
        message,
        fix,
    )
}

fn lost_repository(place: &Place, project: &Project) -> Option<Finding> {
    // A further root may be a copy from another machine, whose repositories were never here.
    let was_here = |path: &Path| {
        path.is_absolute() && (project.label.is_none() || path.parent().is_some_and(Path::is_dir))
    };
    let (check, message, fix) = match &project.repository {
        _ if place.role != Role::Memory => return None,
        Repository::Missing(path) if was_here(path) => match path.canonicalize() {
            Ok(real) => (
                Check::Orphaned,
                format!("{} now leads to {} through a symlink, so Claude Code looks for its memory elsewhere.", path.display(), real.display()),
                format!("Move these notes to projects/{}/memory.", slug(&real.to_string_lossy())),
            ),
            Err(_) => (
                Check::Orphaned,
                format!("{} is gone, so these notes load nowhere.", path.display()),
                "If the repository has moved, move the notes to its new memory folder. If not, promote what still holds.".into(),
            ),
        },
        Repository::Ambiguous(paths) => {
            let paths: Vec<String> = paths.iter().map(|path| path.display().to_string()).collect();
            (
                Check::SlugCollision,
                format!("{} share this folder, so each is steered by the other's notes.", paths.join(" and ")),
                "Rename one of them, or give one its own autoMemoryDirectory.".into(),
            )
        }
        _ => return None,
    };
    Some(about(place, project, check, &message, &fix))
}

fn not_loaded(place: &Place, project: &Project, memory_forced: Option<bool>) -> Option<Finding> {
    let settings = &project.settings;
    let is_relative = |path: &Path| {
        settings.relative.iter().any(|setting| {
            path.ends_with(setting.value.strip_prefix(".").unwrap_or(&setting.value))
        })
    };
    let in_force = settings
        .directories
        .first()
        .filter(|setting| setting.value.canonicalize().ok().as_ref() != Some(&place.real));
    let (message, fix) = match (place.role, settings.switched_off(), in_force) {
        // The setting has a finding of its own.
        (Role::StrayMemory, ..) if place.is_private && is_relative(&place.path) => return None,
        (Role::StrayMemory, ..) => (
            "Claude Code never reads this folder, so its notes steer nothing.".into(),
            "Promote them to rules, or move them to a project's memory folder.".into(),
        ),
        _ if memory_forced == Some(false) => (
            "CLAUDE_CODE_DISABLE_AUTO_MEMORY switches memory off, so these notes do not load."
                .into(),
            "Unset the variable to use them again.".into(),
        ),
        (_, Some(off), _) if memory_forced.is_none() => (
            format!(
                "Memory is switched off at {}:{}, so these notes do not load.",
                off.file.display(),
                off.line
            ),
            "Remove autoMemoryEnabled there to use them again.".into(),
        ),
        (Role::Memory | Role::ConfiguredMemory, _, Some(other)) => (
            format!(
                "autoMemoryDirectory at {}:{} replaces this folder, so its notes do not load.",
                other.file.display(),
                other.line
            ),
            format!("Move them to {}.", other.value.display()),
        ),
        _ => return None,
    };
    let (message, fix): (String, String) = (message, fix);
    Some(about(place, project, Check::NotLoaded, &message, &fix))
}

fn splits(layout: &Layout, selection: &Selection, memories: &[&Place]) -> Vec<Finding> {
    let mut by_repository = BTreeMap::<_, Vec<&Place>>::new();
    for place in memories.iter().filter(|place| place.role == Role::Memory) {
        let project = layout.project_of(place);
        let own = project.checkout.as_ref().map_or_else(
            || slug(&project.slug),
            |checkout| slug(&checkout.to_string_lossy()),
        );
        let main = WORKTREE_FOLDERS
            .iter()
            .find_map(|folder| own.split_once(folder))
            .map_or(&*own, |(main, _)| main);
        by_repository
            .entry((&project.label, main.to_owned()))
            .or_default()
            .push(place);
    }
    let mut findings = Vec::new();
    for ((_, main_slug), mut places) in by_repository {
        places.sort_by_key(|place| (layout.project_of(place).slug != main_slug, &place.path));
        for place in places[1..]
            .iter()
            .filter(|place| place.project != places[0].project && selection.admits_place(place.id))
        {
            let main = places[0].path.display();
            let message = format!(
                "The same repository also has memory in {main}. A session loads only one of the two."
            );
            let fix = format!("Move these notes and their MEMORY.md lines to {main}.");
            findings.push(about(
                place,
                layout.project_of(place),
                Check::Split,
                &message,
                &fix,
            ));
        }
    }
    findings
}
