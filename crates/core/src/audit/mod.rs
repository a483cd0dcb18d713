//! Checks on every memory folder. Nothing here writes, and a doubtful case is no finding.
//!
//! To add a check, write its function in a new file, and give it a line in the list below.

mod check;
mod contents;
mod dead_entries;
mod dead_links;
mod finding;
mod folder;
mod index_size;
mod mentions;
mod missing_paths;
mod orphans;
mod projects;
mod repair;
mod run;
mod unlisted;
mod wording;

use check::CheckScope::{self, EachFile, Projects};
pub use check::Severity;
pub use finding::{Finding, summary};
pub(crate) use repair::escaped_destination;
pub use repair::{NewEntry, Repair};
pub use run::{Options, audit};

// Findings of one severity are reported in this order. `DeadLink` is `dead-link` to the user.
check::checks! {
    Secret: Error, EachFile(contents::secrets);
    IndexOverflow: Error, EachFile(index_size::overflow);
    NotLoaded: Warning, Projects(projects::not_loaded);
    Orphaned: Warning, Projects(orphans::check);
    Split: Warning, Projects(projects::splits);
    SlugCollision: Warning, Projects(projects::slug_collisions);
    Expired: Warning, EachFile(contents::expired);
    DeadLink: Warning, EachFile(dead_links::entries);
    Unlisted: Warning, EachFile(unlisted::check);
    Frontmatter: Warning, EachFile(contents::frontmatter);
    IndexNearLimit: Info, EachFile(index_size::near_limit);
    MissingPath: Info, EachFile(missing_paths::check);
    UnresolvedWikilink: Info, EachFile(dead_links::wikilinks);
}

#[cfg(test)]
mod tests;
