//! Where a repository's team writes its reasons: decision records and commit messages.

use std::path::Path;

use super::draft::ProjectDraft;
use super::find_places::PlaceOrigin;
use super::place::{Place, PlaceRole, is_markdown};
use super::survey::RootSurvey;
use crate::config::patterns::candidates;
use crate::platform::plain_path;
use crate::repositories::repository::name_of;

const RECORD_FOLDERS: [&str; 3] = ["docs/adr", "doc/adr", "docs/decisions"];
const MAX_SETTING_BYTES: u64 = 4096;

impl RootSurvey<'_> {
    /// `top` is the repository's own folder, or a worktree of a bare one.
    pub fn add_team_writing(&self, draft: &mut ProjectDraft, repository: &Path, top: &Path) {
        self.add_records(draft, top);
        let checkout = self.run.git.checkout_of(top);
        if let Some(own) = checkout.filter(|it| it.main == repository && it.owns_git_dir()) {
            let mut worktrees = self.run.git.worktrees_of(&own.git_dir).to_vec();
            worktrees.retain(|it| it.belongs_to(repository) && !self.is_set_apart(&it.path, top));
            let origin = PlaceOrigin::within(vec![own.git_dir.clone()], Vec::new());
            let head = own.git_dir.join("HEAD");
            draft.history = Some(Place {
                is_file: true,
                worktrees,
                ..origin.place(top.to_owned(), head, PlaceRole::Commits)
            });
        }
    }

    fn add_records(&self, draft: &mut ProjectDraft, top: &Path) {
        let (run, role) = (self.run, PlaceRole::Records);
        let allowed = run.config.allow_folders.iter();
        let allowed = allowed.filter_map(|it| run.real_folder(it)).collect();
        let origin = PlaceOrigin::within(vec![top.to_owned()], allowed);
        let setting = (run.disk).read_at_most(&top.join(".adr-dir"), MAX_SETTING_BYTES);
        let named = setting.unwrap_or_default().replace('\\', "/");
        let names = named.lines().take(1).chain(RECORD_FOLDERS);
        let mut paths = Vec::from_iter(names.map(|it| plain_path(&top.join(it.trim()))));
        paths.sort();
        paths.dedup();
        while let Some(path) = paths.pop() {
            let Some(place) = self.look_at(&origin, draft, path, role) else {
                continue;
            };
            if place.real == top {
                // The whole repository is not walked for records that lie at its top.
                let names = run.disk.list(top).unwrap_or_default().into_iter();
                let numbered = names.filter(|(name, kind)| kind.is_file() && is_numbered(name));
                paths.extend(numbered.map(|(name, _)| top.join(name)));
            } else if !self.has_own_rules(&place.real, top) {
                self.keep(draft, place);
            }
        }
    }

    /// Whether a folder in a repository is hidden, or is another repository's.
    fn has_own_rules(&self, folder: &Path, top: &Path) -> bool {
        let mut between = (folder.ancestors()).take_while(|it| *it != top && it.starts_with(top));
        self.is_set_apart(folder, top)
            || between.any(|it| self.run.has_marker(it) || self.run.disk.exists(&it.join(".git")))
    }

    /// Whether a rule covers a part of a repository, and not the repository.
    fn is_set_apart(&self, part: &Path, top: &Path) -> bool {
        let [part, top] = [part, top].map(|it| candidates(&[it], name_of(it)));
        (self.run.config.patterns.iter()).any(|it| it.fits(&part) && !it.fits(&top))
    }
}

fn is_numbered(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_digit())
}

/// The path that names a record: its file's, or that of a folder such as `0007-queue` for the README
/// in it. A template and an index page are no records.
pub fn record_name(file: &Path) -> Option<&Path> {
    let stem = file.file_stem()?.to_str()?.to_lowercase();
    let words = stem.split(|c: char| !c.is_alphabetic());
    let words = Vec::from_iter(words.filter(|it| !["", "adr", "madr"].contains(it)));
    let folder = file.parent()?;
    let has_number = stem.contains(|c: char| ('1'..='9').contains(&c));
    match words[..] {
        _ if !is_markdown(file.as_os_str()) || folder.ends_with("templates") => None,
        ["readme" | "index" | "toc" | "summary"] => {
            let name = folder.file_name()?.to_str()?;
            (is_numbered(name) && name.contains(char::is_alphabetic)).then_some(folder)
        }
        // `0007-email-template.md` is a record.
        _ if words.contains(&"template") && (words.len() == 1 || !has_number) => None,
        _ => Some(file),
    }
}
