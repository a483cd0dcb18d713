//! Gives each folder of notes to exactly one project, however many names and links lead to it.

use std::hash::BuildHasher;
use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::draft::ProjectDraft;
use super::layout::Layout;
use super::place::{Place, PlaceRole};
use super::restricted::{FolderOwners, RestrictedPlace};
use crate::config::patterns::{Pattern, candidates};
use crate::privacy::{Evidence, PrivacyRule};
use crate::repositories::project::Project;
use crate::repositories::repository::name_of;

/// The layout's `turn_places` come in naming projects by their position among the `drafts`.
pub(super) fn assemble(
    layout: &mut Layout,
    drafts: Vec<ProjectDraft>,
    withheld: Vec<PathBuf>,
    shared: &[Pattern],
) {
    let mut candidates = Vec::with_capacity(drafts.len());
    layout.projects.reserve(drafts.len());
    for real in withheld {
        layout.claimed.insert(real.clone());
        layout.restricted_places.push(RestrictedPlace {
            real,
            project: None,
            follows_symlinks: false,
        });
    }
    let holders = layout.turn_places.iter().flat_map(|it| &it.private_to);
    let holders: HashSet<usize> = holders.copied().collect();
    let mut positions = Vec::new();
    for (at, mut draft) in drafts.into_iter().enumerate() {
        positions.push(layout.projects.len());
        draft.project.number = at;
        // A folder that a turn only passed through, such as `app/src`, is no project of its own.
        let is_needed = draft.has_notes()
            || draft.history.is_some()
            || !draft.skipped.is_empty()
            || draft.project.is_restricted()
            || holders.contains(&at);
        if draft.is_from_a_turn && !is_needed {
            layout.passed_through.push(draft.project);
            continue;
        }
        let is_shared = is_shared(&draft, shared);
        let has_notes = draft.has_notes();
        draft.places.extend(draft.history.take());
        let is_excluded = draft.project.is_excluded();
        if is_excluded {
            draft.ignored.append(&mut draft.places);
        }
        for place in draft.ignored {
            restrict(layout, &place, None);
            layout.claimed.insert(place.real);
        }
        if is_excluded {
            layout.excluded_projects += usize::from(has_notes);
            layout.excluded.push((draft.project, has_notes));
            continue;
        }
        for mut place in draft.places {
            place.project = layout.projects.len();
            // A CLAUDE.md or subagent memory in a repository may be a stranger's text.
            let is_repositorys = place.bounds.is_some() || place.is_linked_into_repository;
            if draft.project.is_restricted() || (is_repositorys && !is_shared) {
                place.private_to = vec![place.project];
            }
            if draft.project.is_restricted() {
                restrict(layout, &place, Some(place.project));
                place.is_inherited &= place.imported_by.is_none()
                    && !draft.project.is_closed_to_agents
                    && !draft.project.is_contested();
            }
            candidates.push(place);
        }
        layout.skipped.extend(draft.skipped);
        layout.projects.push(draft.project);
    }
    for (at, place) in layout.turn_places.iter_mut().enumerate() {
        for project in place.private_to.iter_mut().chain([&mut place.project]) {
            *project = positions[*project];
        }
        layout.turn_place_by_id.insert(place.id, at);
    }
    layout.restricted_repositories = restricted_repositories(layout);
    drop_intruders(&mut candidates, layout);
    candidates.sort_by_cached_key(|place| precedence(place, &layout.projects[place.project]));
    layout.claimed.reserve(candidates.len());
    layout.places.reserve(candidates.len());
    for mut place in candidates {
        if !layout.claimed.insert(place.real.clone()) {
            continue;
        }
        if place.role == PlaceRole::Commits {
            let owner = place.project;
            (place.worktrees).retain(|it| !has_stricter_rules(&it.path, owner, layout));
            layout.commit_places.push(place);
        } else {
            layout.place_by_id.insert(place.id, layout.places.len());
            layout.places.push(place);
        }
    }
    layout.digest = digest(layout);
}

/// Sharing opens notes up, so it goes only by the project's present name and folders.
fn is_shared(draft: &ProjectDraft, shared: &[Pattern]) -> bool {
    let project = &draft.project;
    let fits = |pattern: &Pattern| {
        let paths = project.repository.paths().iter().chain(&project.checkout);
        let mut folders: Vec<&Path> = paths.map(PathBuf::as_path).collect();
        let mut names = vec![&*project.name, &project.id, &project.slug];
        names.extend(folders.iter().filter_map(|path| name_of(path)));
        if draft.is_bare {
            folders.extend(draft.own_worktrees());
        }
        pattern.fits(&candidates(&folders, names))
    };
    shared.iter().any(fits)
}

/// A restricted project's memory folder may lie inside one that is read for another, as `~/mem/payroll`
/// does in the user's `~/mem`. It is the restricted project's then, though it is out of its bounds.
pub(crate) fn take_back_nested_memory(drafts: &mut [ProjectDraft]) {
    for at in 0..drafts.len() {
        for nested in std::mem::take(&mut drafts[at].out_of_bounds) {
            let holds_it = |it: &Place| nested.real != it.real && nested.real.starts_with(&it.real);
            let mut places = drafts.iter().flat_map(|draft| &draft.places);
            if drafts[at].project.is_restricted() && places.any(holds_it) {
                let draft = &mut drafts[at];
                draft
                    .skipped
                    .retain(|it| Path::new(&it.path) != nested.path);
                draft.places.push(nested);
            }
        }
    }
}

/// Naming a folder does not make it a repository's, or a cloned one could hide every note.
fn restrict(layout: &mut Layout, place: &Place, project: Option<usize>) {
    if place.is_owned_outright() && place.role != PlaceRole::Commits {
        layout.restricted_places.push(RestrictedPlace {
            real: place.real.clone(),
            project,
            follows_symlinks: place.bounds.is_none(),
        });
    }
}

/// A lost slug may be a symlink to the memory of a repository that is there. A guess about that slug
/// must not make the repository's notes private.
pub(super) fn drop_guessed_aliases(drafts: &mut [ProjectDraft]) {
    let is_guessed = |project: &Project| {
        let strongest = project.marks.first();
        strongest.is_some_and(|it| {
            it.evidence == Evidence::Slug || it.rule == PrivacyRule::UnknownOwner {}
        })
    };
    if !drafts.iter().any(|draft| is_guessed(&draft.project)) {
        return;
    }
    let held: HashSet<PathBuf> = drafts
        .iter()
        .filter(|draft| draft.project.repository.is_resolved())
        .flat_map(|draft| &draft.places)
        .filter(|place| place.role == PlaceRole::Memory && !is_alias(place))
        .map(|place| place.real.clone())
        .collect();
    for draft in drafts.iter_mut().filter(|draft| is_guessed(&draft.project)) {
        draft.places.retain(|place| !held.contains(&place.real));
    }
}

/// Whether the place, or the project's folder that it is in, is a symlink.
fn is_alias(place: &Place) -> bool {
    let mut own_names = place.path.ancestors().take(2);
    place.path.as_os_str() != place.real.as_os_str() && own_names.any(Path::is_symlink)
}

/// Drops the places that lie within a restricted project's, and would carry notes out of it.
fn drop_intruders(candidates: &mut Vec<Place>, layout: &Layout) {
    let mut owners = FolderOwners::default();
    for place in &layout.restricted_places {
        owners.add(&place.real, place.project);
    }
    candidates.retain(|place| {
        let around = place.real.parent().unwrap_or(&place.real);
        !owners.keep_out(place.project, around)
    });
    candidates.retain(|place| !lies_in_restricted_part(place, layout));
    // What an import or a setting only points at must also stay out of restricted repositories.
    let is_borrowed = |place: &Place| place.imported_by.is_some() || !place.is_owned_outright();
    if !candidates.iter().any(is_borrowed) {
        return;
    }
    let restricted = restricted_folders(candidates, layout);
    let walked: HashSet<PathBuf> = candidates
        .iter()
        .filter(|it| !it.is_file && it.is_owned_outright() && it.role != PlaceRole::Records)
        .map(|place| place.real.clone())
        .collect();
    candidates.retain(|place| {
        let is_walked = || place.is_file && place.real.ancestors().any(|it| walked.contains(it));
        let is_own = place.bounds.is_some() && place.is_owned_outright();
        let intrudes = || !is_own && restricted.keep_out(place.project, &place.real);
        !is_borrowed(place) || !(is_walked() || intrudes())
    });
}

/// A repository's bounds take in the repositories and the sub-folders within it, which may have
/// stricter rules than it has.
fn lies_in_restricted_part(place: &Place, layout: &Layout) -> bool {
    let may_stray = place.instructs.is_some() || place.role == PlaceRole::Records;
    let (Some(bounds), true) = (&place.bounds, may_stray) else {
        return false;
    };
    let is_part =
        |folder: &&Path| bounds.is_own(folder) && !bounds.own.iter().any(|it| it == folder);
    let mut parts = place.real.ancestors().take_while(is_part);
    parts.any(|part| has_stricter_rules(part, place.project, layout))
}

fn has_stricter_rules(part: &Path, whole: usize, layout: &Layout) -> bool {
    let owners = layout.restricted_repositories.0.get(part);
    owners.is_some_and(|it| !layout.projects[whole].is_restricted() || it.contains(&None))
}

fn restricted_repositories(layout: &Layout) -> FolderOwners {
    let mut owners = FolderOwners::default();
    for (owner, project) in layout.all_projects() {
        for path in project.repository.paths() {
            if project.is_restricted() && !layout.real_home.starts_with(path) {
                owners.add(path, owner);
            }
        }
    }
    owners
}

/// The repositories of the restricted projects, and every place that they have or name.
fn restricted_folders(candidates: &[Place], layout: &Layout) -> FolderOwners {
    let mut owners = layout.restricted_repositories.clone();
    // So far only the places that are not indexed have been claimed.
    for folder in &layout.claimed {
        owners.add(folder, None);
    }
    for place in candidates {
        if layout.project_of(place).is_restricted() && place.imported_by.is_none() {
            owners.add(&place.real, Some(place.project));
        }
    }
    owners
}

/// Of the projects that lead to one folder, the first in this order gets it.
fn precedence(place: &Place, project: &Project) -> impl Ord + use<> {
    let is_restricted = project.is_restricted() && place.is_owned_outright();
    (
        !is_restricted,
        place.bounds.is_some(),
        !place.is_owned_outright(),
        place.imported_by.is_some(),
        place.role,
        // Another machine's slug may be a symlink to this one's folder, or the other way round.
        !project.repository.is_resolved(),
        is_alias(place),
    )
}

fn digest(layout: &Layout) -> u64 {
    let hasher = foldhash::quality::FixedState::default();
    let claims = layout
        .claimed
        .iter()
        .map(|path| hasher.hash_one(path.as_os_str()));
    let restricted = (layout.restricted_places.iter())
        .map(|place| hasher.hash_one((place.real.as_os_str(), place.project.is_some())));
    let places = layout.places.iter().map(|place| {
        let switched_off = place.switched_off.as_ref().map(|it| &it.patterns);
        hasher.hash_one((place.id, &place.bounds, &place.original, switched_off))
    });
    let repositories = (layout.restricted_repositories.0.keys()).map(|path| hasher.hash_one(path));
    let all = claims.chain(restricted).chain(places).chain(repositories);
    all.fold(0, u64::wrapping_add)
}
