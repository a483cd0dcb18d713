//! Keeps a root from carrying files out of a private or excluded project.
//!
//! `--root ~/code` reads `~/code/payroll/CLAUDE.md` as one more note, and `--root payroll/docs`
//! reads nothing else. So such a root's folders are judged as projects are.

use std::path::Path;

use foldhash::HashSet;

use super::discover::Discovery;
use super::draft::ProjectDraft;
use super::place::{Place, is_markdown};
use crate::config::patterns::candidates;
use crate::config::roots::Root;
use crate::config::setup::Setup;
use crate::repositories::drives::has_drive;
use crate::repositories::repository::{Repository, name_of};
use crate::repositories::slug::slug;

/// The roots that `--root` has taken the place of. Their projects' marks still hold.
pub(super) fn unread_roots(setup: &Setup, run: &Discovery<'_>) -> Vec<Root> {
    if setup.roots.is_empty() {
        return Vec::new();
    }
    let mut usual = setup.clone();
    (usual.roots, usual.scratch_root) = (Vec::new(), None);
    let mut roots = Root::all(&usual, &run.config, run.disk);
    roots.retain(|root| !setup.roots.contains(&root.path));
    roots
}

/// The folders and symlinks in guarded roots that may be another project's, each as a place.
/// The drafts after the first `indexed` are those of the unread roots.
pub(super) fn suspects(run: &Discovery<'_>, drafts: &[ProjectDraft], indexed: usize) -> Vec<Place> {
    let mut waiting = Vec::new();
    for draft in &drafts[..indexed] {
        // The memory folder of a slug is that project's, and is judged with it.
        let is_slug = draft.project.slug.starts_with('-') || has_drive(&draft.project.slug);
        let is_loose = |it: &&Place| !(it.is_file || is_slug && it.path.ends_with("memory"));
        let loose = draft.guarded_places().filter(is_loose);
        waiting.extend(loose.map(|it| (it.path.clone(), it.real.clone(), it.role, true)));
    }
    if waiting.is_empty() {
        return Vec::new();
    }
    let known: HashSet<&Path> = drafts.iter().flat_map(ProjectDraft::folders).collect();
    // A folder with a `.whydexignore` needs no verdict, since no walk enters it.
    let has_clue = |real: &Path| {
        let texts = candidates(&[real], name_of(real));
        known.contains(real)
            || run.config.patterns.iter().any(|it| it.fits(&texts))
            || run.remembered.privacy.of_folder(real).is_some()
            || run.disk.exists(&real.join(".git"))
    };
    let (mut suspects, mut entered) = (Vec::new(), HashSet::default());
    while let Some((path, real, role, is_suspect)) = waiting.pop() {
        let is_file = is_suspect && !real.is_dir();
        if !is_file && entered.insert(real.clone()) {
            let entries = run.disk.list(&real).unwrap_or_default();
            for (name, kind) in entries.iter().filter(|(name, _)| !name.starts_with('.')) {
                if kind.is_dir() {
                    waiting.push((path.join(name), real.join(name), role, false));
                } else if kind.is_symlink()
                    && let Ok(target) = run.disk.real(&real.join(name))
                    && !real.starts_with(&target)
                    && (target.is_dir() || is_markdown(name.as_ref()))
                {
                    waiting.push((path.join(name), target, role, true));
                }
            }
        }
        if is_suspect || has_clue(&real) {
            let mut place = Place::new(path, real, role);
            place.is_file = is_file;
            suspects.push(place);
        }
    }
    suspects
}

/// Call it once all are marked. A place in a restricted project's folder gets that project's marks,
/// and is given to no agent. A suspect becomes a project of its own then, and the rest stays open.
pub(super) fn withhold(
    run: &Discovery<'_>,
    drafts: &mut Vec<ProjectDraft>,
    bystanders: &[ProjectDraft],
    mut suspects: Vec<Place>,
) {
    let mut restricted = Vec::new();
    for draft in drafts
        .iter()
        .chain(bystanders)
        .filter(|it| it.project.is_restricted())
    {
        let folders = draft.folders().filter(|it| !run.is_home_or_above(it));
        restricted.extend(folders.map(|folder| (folder, &draft.project)));
    }
    let marks_at = |place: &Place, own_slug: Option<&String>| {
        // A plain folder such as `~/code` does not own the repositories in it.
        let owns = |folder: &Path| {
            let checkout = run.git.checkout_of(&place.real);
            checkout.is_none_or(|it| folder.starts_with(&it.top))
        };
        let holding = restricted.iter().filter(|(folder, project)| {
            place.real.starts_with(folder) && Some(&project.slug) != own_slug && owns(folder)
        });
        Vec::from_iter(holding.flat_map(|(_, project)| project.marks.clone()))
    };
    let (mut verdicts, mut set_apart) = (Vec::new(), Vec::new());
    for (at, draft) in drafts.iter().enumerate() {
        let own_slug = Some(&draft.project.slug);
        verdicts.extend(
            draft
                .guarded_places()
                .map(|it| (at, marks_at(it, own_slug))),
        );
        suspects.retain(|it| draft.guarded_places().all(|own| own.real != it.real));
    }
    for place in suspects {
        let marks = marks_at(&place, None);
        if !marks.is_empty() {
            verdicts.push((drafts.len() + set_apart.len(), marks));
            let slug = slug(&place.real.to_string_lossy());
            let mut draft = ProjectDraft::new(slug, Repository::Resolved(place.real.clone()));
            draft.places.push(place);
            set_apart.push(draft);
        }
    }
    drafts.extend(set_apart);
    for (at, marks) in verdicts.into_iter().filter(|(_, it)| !it.is_empty()) {
        drafts[at].project.add_marks(marks);
        drafts[at].project.is_closed_to_agents = true;
    }
}
