//! Where the rules hide less, or more, than the user may believe.

use std::fmt;
use std::path::PathBuf;

use super::mark::{Evidence, Mark, PrivacyRule, Restriction};
use crate::config::file::Config;
use crate::discovery::draft::ProjectDraft;
use whydex_text::counted;

#[derive(Clone, Debug)]
pub enum Caution {
    /// A pattern, as it is written, that covers no project.
    IdlePattern(Restriction, String),
    /// A config file that cannot be read any more, and whose rules still hold.
    LostConfig(PathBuf),
    /// So many projects are private as other checkouts of a repository, or for want of an owner.
    Unnamed(usize),
}

impl Caution {
    pub(crate) fn all(config: &Config, drafts: &[ProjectDraft]) -> Vec<Self> {
        let marks = || drafts.iter().flat_map(|draft| &draft.project.marks);
        let mut cautions = Vec::from_iter(config.lost.iter().cloned().map(Self::LostConfig));
        for pattern in &config.patterns {
            let rule = PrivacyRule::Pattern(pattern.written.clone());
            if !pattern.is_lost && !marks().any(|mark| mark.rule == rule) {
                cautions.push(Self::IdlePattern(
                    pattern.restriction,
                    pattern.written.clone(),
                ));
            }
        }
        let is_unnamed = |it: &Mark| {
            it.evidence == Evidence::Checkout || it.rule == PrivacyRule::UnknownOwner {}
        };
        let listed = (drafts.iter()).filter(|it| it.has_notes() || it.project.withholds_turns);
        let unnamed = listed.filter(|draft| draft.project.marks.first().is_some_and(is_unnamed));
        if let count @ 1.. = unnamed.count() {
            cautions.push(Self::Unnamed(count));
        }
        cautions
    }
}

impl fmt::Display for Caution {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::IdlePattern(restriction, written) => {
                let setting = match restriction {
                    Restriction::Private => "private",
                    Restriction::Excluded => "exclude",
                };
                let advice = if written.contains(['$', '%']) {
                    "variables are not expanded, so begin a path with `~/` or `/`"
                } else if written.starts_with("./") || written.starts_with("../") {
                    "begin a path with `~/` or `/`"
                } else if written.contains(',') && !written.contains('{') {
                    "give each pattern its own quotes"
                } else {
                    "give a name or path that `whydex projects` lists, or the path of a folder above"
                };
                write!(
                    out,
                    "\"{written}\" under `{setting}` in config.toml covers no project; {advice}"
                )
            }
            Self::LostConfig(file) => write!(
                out,
                "{} cannot be read, so its last rules still hold; an empty file there ends them",
                file.display()
            ),
            Self::Unnamed(count) => write!(
                out,
                "{} that no rule names must be kept private; `whydex projects` says why",
                counted(*count, "project")
            ),
        }
    }
}
