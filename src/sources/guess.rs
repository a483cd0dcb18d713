//! Tells from a slug alone whether it may be that of a restricted project's worktree or sub-folder.
//!
//! A slug does not show where one folder's name ends: `-code-app-api` may be `code/app/api`, a
//! worktree beside `code/app`, or another repository. All three count.

use std::collections::BTreeMap;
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
    /// The markers, by their folder's name between dashes. Other machines have other paths.
    by_name: BTreeMap<String, Mark>,
}

impl Guesser {
    pub fn new(real_home: &Path) -> Self {
        Self {
            home_slug: slug(&real_home.to_string_lossy()),
            by_slug: HashMap::default(),
            by_name: BTreeMap::new(),
        }
    }

    pub fn add_project(&mut self, found: &Findings) {
        let project = &found.project;
        // What lies below a plain folder is no part of it.
        if !project.repository.is_resolved() || found.is_repository() {
            self.add(&project.slug, &project.slug, &project.marks);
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
            if let Rule::Marker(folder) = &mark.rule {
                let name = name_of(folder).filter(|&name| name != "memory");
                for name in name.into_iter().flat_map(slugs_of) {
                    self.by_name.insert(format!("-{name}-"), mark.clone());
                }
            }
            let marks = self.by_slug.entry(slug.to_owned()).or_default();
            marks.push((owner.to_owned(), mark));
        }
    }

    pub fn marks_for(&self, slug: &str) -> Vec<Mark> {
        let mut marks = Vec::new();
        let dashes = slug.match_indices('-').map(|(at, _)| at);
        for end in dashes.chain([slug.len()]) {
            let owned = self.by_slug.get(&slug[..end]).into_iter().flatten();
            let of_others = owned.filter(|(owner, _)| owner != slug);
            marks.extend(of_others.map(|(_, mark)| mark.clone()));
        }
        let path = format!("{}-", self.below_home(slug));
        let is_local = self.below_own_home(slug).is_some();
        for (name, mark) in &self.by_name {
            // Here, the name tells only of a repository that was moved. Its parts were found above.
            if path.ends_with(name) || (!is_local && path.contains(name)) {
                marks.push(mark.clone());
            }
        }
        marks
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
