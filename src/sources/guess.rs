//! Tells from a slug alone whether it may be that of a restricted project's worktree or sub-folder.
//!
//! A slug does not show where one folder's name ends: `-code-app-api` may be `code/app/api`, a
//! worktree beside `code/app`, or another repository. All three count.

use std::path::Path;

use foldhash::HashMap;

use super::findings::Findings;
use super::mark::{Evidence, Mark, Rule};
use super::repository::name_of;
use super::slug::{below_any_home, slug, slugs_of};

pub(super) struct Guesser {
    home_slug: String,
    /// The marks of restricted folders, by slug, each with the slug of the project that has it.
    by_slug: HashMap<String, Vec<(String, Mark)>>,
    /// The same by the folder's name, encoded and in lower case. Other machines have other paths,
    /// and tools keep worktrees in folders of their own, under the repository's name.
    by_name: HashMap<String, Vec<Mark>>,
}

impl Guesser {
    pub fn new(real_home: &Path) -> Self {
        Self {
            home_slug: slug(&real_home.to_string_lossy()),
            by_slug: HashMap::default(),
            by_name: HashMap::default(),
        }
    }

    pub fn add_project(&mut self, found: &Findings) {
        let project = &found.project;
        // What lies below a plain folder is no part of it.
        if !project.repository.is_resolved() || found.is_repository() {
            self.add(&project.slug, &project.slug, &project.marks);
        }
        // The name of a worktree or sub-folder, such as `fix` or `src`, could be anyone's.
        let is_whole =
            found.is_repository() || !project.repository.is_resolved() && !found.has_owner();
        let path = project.repository.path().filter(|_| is_whole);
        if let Some(name) = path.and_then(name_of)
            && !self.below_home(&project.slug).is_empty()
        {
            for mark in &project.marks {
                self.add_name(name.strip_suffix(".git").unwrap_or(name), mark);
            }
        }
        for worktree in found.worktrees.iter() {
            for slug in slugs_of(&worktree.path.to_string_lossy()) {
                self.add(&slug, &project.slug, &project.marks);
            }
        }
    }

    /// Adds the folder with this `slug`, which belongs to the project with the slug `owner`.
    pub fn add(&mut self, slug: &str, owner: &str, marks: &[Mark]) {
        if self.below_home(slug).trim_matches('-').is_empty() {
            return;
        }
        for mark in marks {
            let mark = Mark {
                evidence: Evidence::Slug,
                ..mark.clone()
            };
            if let Rule::Marker(folder) = &mark.rule
                && let Some(name) = name_of(folder).filter(|&name| name != "memory")
            {
                self.add_name(name, &mark);
            }
            let marks = self.by_slug.entry(slug.to_owned()).or_default();
            marks.push((owner.to_owned(), mark));
        }
    }

    pub fn add_name(&mut self, name: &str, mark: &Mark) {
        let mark = Mark {
            evidence: Evidence::Slug,
            ..mark.clone()
        };
        for name in slugs_of(name) {
            let marks = self.by_name.entry(name.to_ascii_lowercase()).or_default();
            if !marks.contains(&mark) {
                marks.push(mark.clone());
            }
        }
    }

    /// `has_owner` tells that the slug is known to be that of a part of some repository.
    pub fn marks_for(&self, slug: &str, has_owner: bool) -> Vec<Mark> {
        let mut marks = Vec::new();
        let dashes = slug.match_indices('-').map(|(at, _)| at);
        for end in dashes.chain([slug.len()]) {
            let owned = self.by_slug.get(&slug[..end]).into_iter().flatten();
            let of_others = owned.filter(|(owner, _)| owner != slug);
            marks.extend(of_others.map(|(_, mark)| mark.clone()));
        }
        if self.by_name.is_empty() {
            return marks;
        }
        let path = format!("{}-", self.below_home(slug)).to_ascii_lowercase();
        let dashes: Vec<usize> = path.match_indices('-').map(|(at, _)| at).collect();
        for (nth, start) in dashes.iter().enumerate() {
            for &end in &dashes[nth + 1..] {
                let named = self
                    .by_name
                    .get(&path[start + 1..end])
                    .into_iter()
                    .flatten();
                // A marker moves with its folder, which may have been in any repository before.
                let may_have_moved =
                    |mark: &Mark| end + 1 == path.len() && matches!(mark.rule, Rule::Marker(_));
                marks.extend(
                    named
                        .filter(|mark| !has_owner || may_have_moved(mark))
                        .cloned(),
                );
            }
        }
        marks
    }

    pub fn is_local(&self, slug: &str) -> bool {
        self.below_own_home(slug).is_some()
    }

    /// A slug without its home folder, whichever machine it is from.
    pub fn below_home<'s>(&self, slug: &'s str) -> &'s str {
        self.below_own_home(slug)
            .unwrap_or_else(|| below_any_home(slug))
    }

    fn below_own_home<'s>(&self, slug: &'s str) -> Option<&'s str> {
        slug.strip_prefix(&self.home_slug)
            .filter(|rest| rest.is_empty() || rest.starts_with('-'))
    }
}
