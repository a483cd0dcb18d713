//! From facts and rules to marks. It is the one place that decides, and it does no I/O.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::mark::{Evidence, Mark, Restriction, Rule};
use super::records::Record;
use crate::archive::workplace::MIXED_SLUG;
use crate::config::patterns::{Pattern, candidates};
use crate::repositories::identity::Identity;
use crate::repositories::repository::name_of;
use crate::repositories::slug::{below_home, slugs_of};

/// What is known of one project, or of a folder that is none and may have a rule.
#[derive(Default)]
pub(super) struct Facts {
    pub slug: String,
    /// Its name, id and slug.
    pub names: Vec<String>,
    /// The folders that are its own.
    pub paths: Vec<PathBuf>,
    /// The checkouts that it lies in, or says that it is a worktree of.
    pub around: Vec<PathBuf>,
    pub worktrees: Vec<PathBuf>,
    /// The names of the folders that a pattern may call it by.
    pub folder_names: Vec<String>,
    /// The folders that hold a `.whydexignore` for it now.
    pub markers: BTreeSet<PathBuf>,
    /// The top of its repository, or its own folder outside git. `None` if its folder is gone.
    pub top: Option<PathBuf>,
    /// Whether it is a folder of another machine's, or is no folder at all.
    pub is_foreign: bool,
    pub is_imported_as_private: bool,
    /// `None` for a worktree or a sub-folder, which goes by its main checkout.
    pub identity: Option<Identity>,
    /// Whether its folder is gone, and nothing says which repository that was a part of.
    pub is_lost: bool,
    pub record: Record,
}

pub(super) struct Rules<'a> {
    pub patterns: &'a [Pattern],
    pub imported: &'a BTreeSet<Identity>,
    /// Whether any config file has been read, now or earlier.
    pub has_config: bool,
    pub home: &'a Path,
}

/// The marks of each. A project is marked for what it is, for the repository that it is a checkout
/// of, for the checkout that it is a part of, or because nobody knows whose it was.
pub(super) fn verdicts(all: &[Facts], rules: &Rules<'_>) -> Vec<Vec<Mark>> {
    let mut marks: Vec<Vec<Mark>> = all.iter().map(|facts| rules.own_marks(facts)).collect();

    let own = restricted(all, &marks);
    extend(all, &mut marks, |facts| {
        let others = own.iter().filter(|(other, _)| other.slug != facts.slug);
        let shared = others.flat_map(|(other, marks)| shared_marks(facts, other, marks));
        shared.collect()
    });

    let wholes = restricted(all, &marks);
    let mut by_path = HashMap::<&Path, Vec<&(&Facts, Vec<Mark>)>>::default();
    for whole in &wholes {
        for path in whole.0.paths.iter().filter(|path| !rules.holds_all(path)) {
            by_path.entry(path).or_default().push(whole);
        }
    }
    let marks_at = |path: &Path, slug: &str| -> Vec<Mark> {
        let others = by_path.get(path).into_iter().flatten();
        let others = others.filter(|(other, _)| other.slug != slug);
        others.flat_map(|(_, marks)| marks.clone()).collect()
    };
    extend(all, &mut marks, |facts| {
        let now = facts.paths.iter().chain(&facts.around);
        let before = facts.record.checkouts.iter();
        let before = before.flat_map(|path| marks_at(path, &facts.slug));
        now.flat_map(|path| marks_at(path, &facts.slug))
            .chain(before.map(|mark| mark.on(Evidence::Remembered)))
            .collect()
    });

    let has_rules = !rules.patterns.is_empty() || !own.is_empty();
    let names = rules.restricted_names(&own);
    extend(all, &mut marks, |facts| {
        if facts.is_lost {
            rules.guesses(facts, &names)
        } else {
            Vec::new()
        }
    });

    for (facts, marks) in all.iter().zip(&mut marks) {
        let is_unknown = facts.is_lost && !facts.is_foreign && facts.record.lifted.is_empty();
        let rule = if marks.is_empty() {
            (has_rules && is_unknown).then_some(Rule::UnknownOwner {})
        } else {
            facts.former_owner().map(Rule::FormerOwner)
        };
        let mark = rule.map(|rule| Mark::private(rule, Evidence::Remembered));
        marks.extend(mark.filter(|mark| facts.bears(mark)));
    }
    marks
}

fn restricted<'a>(all: &'a [Facts], marks: &[Vec<Mark>]) -> Vec<(&'a Facts, Vec<Mark>)> {
    let marked = all.iter().zip(marks).filter(|(_, marks)| !marks.is_empty());
    marked.map(|(facts, it)| (facts, it.clone())).collect()
}

fn extend(all: &[Facts], marks: &mut [Vec<Mark>], more: impl Fn(&Facts) -> Vec<Mark>) {
    for (facts, marks) in all.iter().zip(marks) {
        marks.extend(more(facts).into_iter().filter(|mark| facts.bears(mark)));
    }
}

/// What `facts` takes over from `other`. A renamed folder is the same checkout, and keeps its marks.
/// Any other checkout of the repository is only private, so that its turns are still archived.
fn shared_marks(facts: &Facts, other: &Facts, marks: &[Mark]) -> Vec<Mark> {
    let folder = facts.record.folder.as_ref().filter(|id| id.is_unique());
    let is_renamed = folder.is_some() && folder == other.record.folder.as_ref();
    let is_copy_of = |others: &Identity| facts.identities().any(|it| it.may_be_same(others));
    let shared = |mark: &Mark| {
        // What is remembered of a path is not about the repository that has taken it since.
        let is_of_present = !other.record.was_reused || mark.evidence == Evidence::Seen;
        if is_of_present && is_renamed {
            Some(mark.clone().on(Evidence::Remembered))
        } else if is_of_present && other.identity.iter().any(is_copy_of)
            || other.record.former.iter().any(is_copy_of)
        {
            Some(Mark::private(mark.rule.clone(), Evidence::Checkout))
        } else {
            None
        }
    };
    marks.iter().filter_map(shared).collect()
}

impl Facts {
    fn identities(&self) -> impl Iterator<Item = &Identity> {
        self.identity.iter().chain(&self.record.former)
    }

    fn bears(&self, mark: &Mark) -> bool {
        !(mark.can_be_lifted() && self.record.lifted.contains(&mark.rule))
    }

    /// Two repositories that use one path in turn leave their notes under one slug.
    fn former_owner(&self) -> Option<PathBuf> {
        let checkouts = &self.record.checkouts;
        let former = checkouts.iter().find(|former| match &self.top {
            // A folder that has become a repository inside its owner is still a part of that.
            Some(top) => !top.starts_with(former),
            None => checkouts.len() > 1,
        });
        let reused = self.paths.iter().find(|_| self.record.was_reused);
        former.or(reused).cloned()
    }
}

impl Rules<'_> {
    fn own_marks(&self, facts: &Facts) -> Vec<Mark> {
        let names = candidates(&[], facts.names.iter().map(String::as_str));
        let mut marks = self.by_patterns(Evidence::Seen, |pattern| pattern.fits(&names));
        marks.extend(self.by_own_folders(facts));
        let seen = facts.markers.iter().map(|it| (it, Evidence::Seen));
        let record = &facts.record;
        let remembered = record.markers.iter().map(|it| (it, Evidence::Remembered));
        marks.extend(
            seen.chain(remembered)
                .map(|(it, on)| Mark::of_marker(it, on)),
        );

        let checkouts = Vec::from_iter(record.checkouts.iter().map(PathBuf::as_path));
        let names = checkouts.iter().filter_map(|path| name_of(path));
        marks.extend(self.by_folders(&checkouts, names, Evidence::Remembered));
        marks.extend(self.by_patterns(Evidence::Remembered, |pattern| {
            record.patterns.contains(&pattern.written)
        }));
        let mut rules = Vec::new();
        // Version 1 of the records has the patterns that fitted, and no copy of the config.
        if !self.has_config {
            rules.extend(record.patterns.iter().cloned().map(Rule::Pattern));
        }
        let is_imported = |own: &Identity| self.imported.iter().any(|it| it.may_be_same(own));
        if facts.is_imported_as_private || facts.identities().any(is_imported) {
            rules.push(Rule::Imported {});
        }
        if facts.slug == MIXED_SLUG {
            rules.push(Rule::Mixed {});
        }
        let private = |rule| Mark::private(rule, Evidence::Remembered);
        marks.extend(rules.into_iter().map(private));
        marks.retain(|mark| facts.bears(mark));
        marks
    }

    /// These are worth remembering, since the folders may go.
    pub fn by_own_folders(&self, facts: &Facts) -> Vec<Mark> {
        let folders = (facts.paths.iter().chain(&facts.around)).chain(&facts.worktrees);
        let folders = Vec::from_iter(folders.map(PathBuf::as_path));
        let names = facts.folder_names.iter().map(String::as_str);
        self.by_folders(&folders, names, Evidence::Seen)
    }

    fn by_folders<'n>(
        &self,
        folders: &[&Path],
        names: impl Iterator<Item = &'n str>,
        evidence: Evidence,
    ) -> Vec<Mark> {
        if self.patterns.is_empty() {
            return Vec::new();
        }
        let own = candidates(folders, names);
        let above = folders.iter().flat_map(|folder| folder.ancestors().skip(1));
        let above = above.filter(|folder| !self.holds_all(folder));
        let above = candidates(&[], above.filter_map(name_of));
        // Only `private` goes by the name of any folder above. Someone who excludes a stray project
        // called `code` or `tmp` would otherwise lose every repository in that folder.
        self.by_patterns(evidence, |pattern| {
            pattern.fits(&own)
                || pattern.restriction == Restriction::Private && pattern.fits(&above)
        })
    }

    fn by_patterns(&self, evidence: Evidence, fits: impl Fn(&Pattern) -> bool) -> Vec<Mark> {
        let fitting = self.patterns.iter().filter(|pattern| fits(pattern));
        fitting.map(|pattern| pattern.mark().on(evidence)).collect()
    }

    /// The names of restricted folders, as they would stand in the slug of what was in or beside them.
    fn restricted_names(&self, restricted: &[(&Facts, Vec<Mark>)]) -> Vec<(String, Mark)> {
        let mut named: Vec<(&str, Mark)> = Vec::new();
        for pattern in self.patterns {
            named.extend(pattern.folder_name().map(|name| (name, pattern.mark())));
        }
        for (facts, marks) in restricted {
            // The name of a worktree or sub-folder, such as `fix` or `src`, could be anyone's.
            let is_whole = facts.record.checkouts.is_empty();
            let own = facts
                .paths
                .first()
                .filter(|it| is_whole && !self.holds_all(it));
            for mark in marks {
                let folder = match &mark.rule {
                    Rule::Marker(folder) if !folder.ends_with("memory") => Some(folder),
                    _ => None,
                };
                let names = folder.into_iter().chain(own).filter_map(|it| name_of(it));
                named.extend(names.map(|name| (name, mark.clone())));
            }
        }
        let in_slugs = |(name, mark): (&str, Mark)| {
            let slugs = slugs_of(name.strip_suffix(".git").unwrap_or(name)).into_iter();
            slugs.map(move |it| (format!("-{}-", it.to_ascii_lowercase()), mark.clone()))
        };
        named.into_iter().flat_map(in_slugs).collect()
    }

    /// A slug does not show where a folder's name ends: `-code-app-api` may be `code/app/api`, a
    /// worktree beside `code/app`, or another repository. All three count.
    fn guesses(&self, facts: &Facts, names: &[(String, Mark)]) -> Vec<Mark> {
        let below_home = below_home(&facts.slug, self.home);
        let mut marks = self.by_patterns(Evidence::Slug, |pattern| {
            pattern.could_match(&facts.slug, below_home, self.home)
        });
        let path = format!("{}-", below_home.to_ascii_lowercase());
        let named = names.iter().filter(|(name, _)| path.contains(name));
        marks.extend(named.map(|(_, mark)| mark.clone().on(Evidence::Slug)));
        marks
    }

    /// The home folder and those above it hold every project, and so say nothing of any one.
    fn holds_all(&self, folder: &Path) -> bool {
        self.home.starts_with(folder)
    }
}
