//! Gives each folder of notes to exactly one project, however many names and links lead to it.

use std::hash::BuildHasher;
use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::findings::Findings;
use super::layout::Layout;
use super::owners::Owners;
use super::place::{Place, Role};
use super::sealed::Sealed;
use crate::config::patterns::{Pattern, candidates};
use crate::privacy::{Evidence, Rule};
use crate::repositories::project::Project;
use crate::repositories::repository::name_of;

/// `turn_places` name projects by their place among the `findings`.
pub(crate) fn assemble(
    layout: &mut Layout,
    mut findings: Vec<Findings>,
    turn_places: Vec<Place>,
    withheld: Vec<PathBuf>,
    shared: &[Pattern],
) {
    drop_guessed_aliases(&mut findings);
    let mut candidates = Vec::new();
    for real in withheld {
        layout.claimed.insert(real.clone());
        layout.sealed.push(Sealed {
            real,
            project: None,
            follows_symlinks: false,
        });
    }
    let holders = turn_places.iter().flat_map(|place| &place.private_to);
    let holders: HashSet<usize> = holders.copied().collect();
    let mut positions = Vec::new();
    for (at, mut found) in findings.into_iter().enumerate() {
        positions.push(layout.projects.len());
        // A folder that an agent only passed through must not stand between a session and its project.
        let is_needed = found.has_turns || found.project.is_restricted() || holders.contains(&at);
        if found.is_from_a_turn && !is_needed {
            continue;
        }
        let is_shared = is_shared(&found, shared);
        let has_notes = found.has_notes();
        let is_excluded = found.project.is_excluded();
        if is_excluded {
            found.ignored.append(&mut found.places);
        }
        for place in found.ignored {
            seal(layout, &place, None);
            layout.claimed.insert(place.real);
        }
        if is_excluded {
            layout.excluded_projects += usize::from(has_notes);
            layout.excluded.push((found.project, has_notes));
            continue;
        }
        for mut place in found.places {
            place.project = layout.projects.len();
            // Whoever wrote the repository wrote such a place too, or chose it.
            let is_repositorys = place.bounds.is_some() || place.is_linked_into_repository;
            if found.project.is_restricted() || (is_repositorys && !is_shared) {
                place.private_to = vec![place.project];
            }
            if found.project.is_restricted() {
                seal(layout, &place, Some(place.project));
            }
            candidates.push(place);
        }
        layout.skipped.extend(found.skipped);
        layout.projects.push(found.project);
    }
    for mut place in turn_places {
        for project in place.private_to.iter_mut().chain([&mut place.project]) {
            *project = positions[*project];
        }
        let at = layout.turn_places.len();
        layout.turn_place_by_id.insert(place.id, at);
        layout.turn_places.push(place);
    }
    layout.restricted_repositories = restricted_repositories(layout);
    drop_intruders(&mut candidates, layout);
    candidates.sort_by_cached_key(|place| precedence(place, &layout.projects[place.project]));
    for place in candidates {
        if layout.claimed.insert(place.real.clone()) {
            layout.place_by_id.insert(place.id, layout.places.len());
            layout.places.push(place);
        }
    }
    layout.digest = digest(layout);
}

/// Sharing opens notes up, so it goes by what is certain, and by no claim, record or guess.
fn is_shared(found: &Findings, shared: &[Pattern]) -> bool {
    let project = &found.project;
    let fits = |pattern: &Pattern| {
        let paths = project.repository.paths().iter().chain(&project.checkout);
        let mut folders: Vec<&Path> = paths.map(PathBuf::as_path).collect();
        let mut names = vec![&*project.name, &project.id, &project.slug];
        names.extend(folders.iter().filter_map(|path| name_of(path)));
        if found.is_bare {
            folders.extend(found.own_worktrees());
        }
        pattern.fits(&candidates(&folders, names))
    };
    shared.iter().any(fits)
}

/// A restricted project's memory folder may lie inside one that is read for another, as `~/mem/payroll`
/// does in the user's `~/mem`. It is the restricted project's then, though it is out of its bounds.
pub(crate) fn take_back_nested_memory(findings: &mut [Findings]) {
    for at in 0..findings.len() {
        for nested in std::mem::take(&mut findings[at].out_of_bounds) {
            let holds_it = |it: &Place| nested.real != it.real && nested.real.starts_with(&it.real);
            let mut places = findings.iter().flat_map(|found| &found.places);
            if findings[at].project.is_restricted() && places.any(holds_it) {
                let found = &mut findings[at];
                found
                    .skipped
                    .retain(|it| Path::new(&it.path) != nested.path);
                found.places.push(nested);
            }
        }
    }
}

/// A repository cannot seal a folder by naming it, or a cloned one could hide every note.
fn seal(layout: &mut Layout, place: &Place, project: Option<usize>) {
    if place.is_held() {
        layout.sealed.push(Sealed {
            real: place.real.clone(),
            project,
            follows_symlinks: place.bounds.is_none(),
        });
    }
}

/// A slug that leads to the memory of a repository that is there is no mystery, and needs no guess.
fn drop_guessed_aliases(findings: &mut [Findings]) {
    let is_guessed = |project: &Project| {
        let strongest = project.marks.first();
        strongest
            .is_some_and(|it| it.evidence == Evidence::Slug || it.rule == Rule::UnknownOwner {})
    };
    if !findings.iter().any(|found| is_guessed(&found.project)) {
        return;
    }
    let held: HashSet<PathBuf> = findings
        .iter()
        .filter(|found| found.project.repository.is_resolved())
        .flat_map(|found| &found.places)
        .filter(|place| place.role == Role::Memory && !is_alias(place))
        .map(|place| place.real.clone())
        .collect();
    for found in findings
        .iter_mut()
        .filter(|found| is_guessed(&found.project))
    {
        found.places.retain(|place| !held.contains(&place.real));
    }
}

/// Whether the place, or the project's folder that it is in, is a symlink.
fn is_alias(place: &Place) -> bool {
    let mut own_names = place.path.ancestors().take(2);
    place.path.as_os_str() != place.real.as_os_str() && own_names.any(Path::is_symlink)
}

/// Drops the places that lie within a restricted project's, and would carry notes out of it.
fn drop_intruders(candidates: &mut Vec<Place>, layout: &Layout) {
    let mut sealed = Owners::default();
    for folder in &layout.sealed {
        sealed.add(&folder.real, folder.project);
    }
    candidates.retain(|place| {
        let around = place.real.parent().unwrap_or(&place.real);
        !sealed.keep_out(place.project, around)
    });
    // What an import or a repository's file reaches for must give way to more than that.
    let is_borrowed = |place: &Place| place.imported_by.is_some() || !place.is_held();
    if !candidates.iter().any(is_borrowed) {
        return;
    }
    let restricted = restricted_folders(candidates, layout);
    let walked: HashSet<PathBuf> = candidates
        .iter()
        .filter(|place| !place.is_file && place.is_held())
        .map(|place| place.real.clone())
        .collect();
    candidates.retain(|place| {
        let is_walked = || place.is_file && place.real.ancestors().any(|it| walked.contains(it));
        let is_own = place.bounds.is_some() && place.is_held();
        let intrudes = || !is_own && restricted.keep_out(place.project, &place.real);
        !is_borrowed(place) || !(is_walked() || intrudes())
    });
}

fn restricted_repositories(layout: &Layout) -> Owners {
    let mut owners = Owners::default();
    let indexed = layout.projects.iter().enumerate();
    let indexed = indexed.map(|(at, project)| (Some(at), project));
    let excluded = layout.excluded.iter().map(|(project, _)| (None, project));
    for (owner, project) in indexed.chain(excluded) {
        for path in project.repository.paths() {
            if project.is_restricted() && !layout.real_home.starts_with(path) {
                owners.add(path, owner);
            }
        }
    }
    owners
}

/// The repositories of the restricted projects, and every place that they have or name.
fn restricted_folders(candidates: &[Place], layout: &Layout) -> Owners {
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
    let is_sealed = project.is_restricted() && place.is_held();
    (
        !is_sealed,
        place.bounds.is_some(),
        !place.is_held(),
        place.imported_by.is_some(),
        place.role,
        // Another machine's slug may be a symlink to this one's folder, or the other way round.
        !project.repository.is_resolved(),
        is_alias(place),
    )
}

fn digest(layout: &Layout) -> u64 {
    let hasher = foldhash::quality::FixedState::default();
    let claims = layout.claimed.iter();
    let of_claims = claims.map(|path| hasher.hash_one(path.as_os_str()));
    let of_seals = layout
        .sealed
        .iter()
        .map(|sealed| hasher.hash_one((sealed.real.as_os_str(), sealed.project.is_some())));
    let of_places = layout.places.iter().map(|place| {
        let switched_off = place.switched_off.as_ref().map(|it| &it.patterns);
        hasher.hash_one((place.id, &place.bounds, &place.original, switched_off))
    });
    let repositories = layout.restricted_repositories.folders();
    let of_repositories = repositories.map(|path| hasher.hash_one(path));
    let all = of_claims
        .chain(of_seals)
        .chain(of_places)
        .chain(of_repositories);
    all.fold(0, u64::wrapping_add)
}
