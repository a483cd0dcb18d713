//! Whether Claude Code arrives at a folder: `slug-collision`, `split` and `not-loaded`.

use std::path::Path;

use foldhash::{HashMap, HashSet};

use super::Check;
use super::finding::{Fault, Finding};
use super::run::AuditRun;
use whydex_sources::platform::real_path;
use whydex_sources::{Place, PlaceRole, Project, slug};

/// Where tools put a repository's worktrees, as it shows in a slug.
const WORKTREE_FOLDERS: [&str; 2] = ["--claude-worktrees-", "--worktrees-"];

pub(super) fn slug_collisions(run: &AuditRun<'_>) -> Vec<Finding> {
    run.each_memory(Check::SlugCollision, |place, project| {
        let current = project.repository.paths().iter();
        let known = current.chain(&project.former_paths);
        let mut paths: Vec<String> = known.map(|path| path.display().to_string()).collect();
        if place.role != PlaceRole::Memory || paths.len() < 2 {
            return None;
        }
        paths.sort();
        let paths = paths.join(" and ");
        let fix = if project.former_paths.is_empty() {
            "Rename one of them, or give one its own autoMemoryDirectory."
        } else {
            "Forget the notes of the one that is gone. If it was only renamed, keep this finding."
        };
        Some(Fault {
            message: format!("{paths} share this folder, so each is steered by the other's notes."),
            subject: paths,
            fix: fix.into(),
            ..Fault::default()
        })
    })
}

pub(super) fn not_loaded(run: &AuditRun<'_>) -> Vec<Finding> {
    let mut findings = run.each_memory(Check::NotLoaded, |place, project| {
        if place.role == PlaceRole::StrayMemory {
            never_read(place, project)
        } else {
            switched_off(project, run.options.memory_forced).or_else(|| replaced(place, project))
        }
    });
    findings.extend(relative_settings(run));
    findings
}

fn never_read(place: &Place, project: &Project) -> Option<Fault> {
    let names_it = |value: &Path| (place.path).ends_with(value.strip_prefix(".").unwrap_or(value));
    let mut relative = project.settings.relative.iter();
    // A relative setting has a finding of its own.
    if place.is_private() && relative.any(|setting| names_it(&setting.value)) {
        return None;
    }
    Some(Fault {
        subject: "never read".into(),
        message: "Claude Code never reads this folder, so its notes steer nothing.".into(),
        fix: "Promote them to rules, or move them to a project's memory folder.".into(),
        ..Fault::default()
    })
}

fn switched_off(project: &Project, memory_forced: Option<bool>) -> Option<Fault> {
    if let Some(is_on) = memory_forced {
        let cause = "CLAUDE_CODE_DISABLE_AUTO_MEMORY switches memory off";
        return (!is_on).then(|| Fault {
            subject: "off by the environment".into(),
            message: format!("{cause}, so these notes do not load."),
            fix: "Unset the variable to use them again.".into(),
            ..Fault::default()
        });
    }
    let off = project.settings.switched_off()?;
    let (file, line) = (off.file.display(), off.line);
    Some(Fault {
        subject: format!("off in {file}"),
        message: format!("Memory is switched off at {file}:{line}, so these notes do not load."),
        fix: "Remove autoMemoryEnabled there to use them again.".into(),
        ..Fault::default()
    })
}

fn replaced(place: &Place, project: &Project) -> Option<Fault> {
    let other = project.settings.directories.first()?;
    let is_in_force = real_path(&other.value).is_ok_and(|real| real == place.real);
    let can_be_replaced = matches!(place.role, PlaceRole::Memory | PlaceRole::ConfiguredMemory)
        && place.launched_in.is_none();
    let (file, line, folder) = (other.file.display(), other.line, other.value.display());
    (can_be_replaced && !is_in_force).then(|| Fault {
        subject: format!("replaced by {folder}"),
        message: format!(
            "autoMemoryDirectory at {file}:{line} replaces this folder, so its notes do not load."
        ),
        fix: format!("Move them to {folder}."),
        ..Fault::default()
    })
}

fn relative_settings(run: &AuditRun<'_>) -> Vec<Finding> {
    let (layout, selection) = (&run.catalog.layout, run.selection);
    let places = layout.places.iter();
    let admitted = places.filter(|place| selection.admits_place(place.id));
    let asked_about: HashSet<usize> = admitted.map(|place| place.project).collect();
    let mut findings = Vec::new();
    let mut reported = HashSet::default();
    // Every project has the user's own settings.json among its settings. The user is the last
    // project, so going backwards reports that file under the user.
    for (nth, project) in layout.projects.iter().enumerate().rev() {
        if !selection.admits_all_places() && !asked_about.contains(&nth) {
            continue;
        }
        for setting in &project.settings.relative {
            let (file, value) = (&setting.file, &setting.value);
            if !reported.insert(file) {
                continue;
            }
            let fault = Fault {
                line: setting.line,
                subject: value.display().to_string(),
                message: format!(
                    "Claude Code ignores autoMemoryDirectory because {value:?} is relative, so \
                     nothing there loads."
                ),
                fix: "Make the path absolute, or start it with `~/`.".into(),
                ..Fault::default()
            };
            findings.push(Finding::new(Check::NotLoaded, fault, project, file));
        }
    }
    findings
}

pub(super) fn splits(run: &AuditRun<'_>) -> Vec<Finding> {
    let repository_of = |project: &Project| (project.label.clone(), main_slug(project));
    let mut by_repository = HashMap::<_, Vec<&Place>>::default();
    for place in run
        .memories()
        .filter(|place| place.role == PlaceRole::Memory)
    {
        let repository = repository_of(run.catalog.layout.project_of(place));
        by_repository.entry(repository).or_default().push(place);
    }
    run.each_memory(Check::Split, |place, project| {
        let repository = repository_of(project);
        let is_off_main = |place| run.catalog.layout.project_of(place).slug != repository.1;
        let places = by_repository.get(&repository)?.iter();
        let main = places.min_by_key(|place| (is_off_main(place), &place.path))?;
        if place.role != PlaceRole::Memory || place.project == main.project {
            return None;
        }
        let folder = if !main.is_private() || run.selection.admits_place(main.id) {
            main.path.display().to_string()
        } else {
            "another folder".into()
        };
        Some(Fault {
            subject: main.path.display().to_string(),
            message: format!(
                "The same repository also has memory in {folder}. A session loads only one of the \
                 two."
            ),
            fix: format!("Move these notes and their MEMORY.md lines to {folder}."),
            ..Fault::default()
        })
    })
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
