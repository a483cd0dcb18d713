//! The whole clean-up: the judge compares the rules, and the user settles one group at a time.

mod judging;
mod keys;
mod review;

use anyhow::{Result, ensure};

use super::consent::Consent;
use super::context::{Context, Exit, Format, example};
use super::filters::Filters;
use crate::judge::Judge;
use judging::Judging;
use review::Review;
use whydex_core::catalog::Filter;
use whydex_core::dupes::{Group, Relation, Verdicts};
use whydex_core::engine::Dupes;

const JUDGE_OFFER: &str = "With `whydex judge enable`, your own model finds far more, and drafts \
                           short rules.";

/// Settle conflicts and make one rule of duplicates, a group at a time
///
/// The judge, if there is one, compares the rules that it has not seen yet, also in a dry run. Where
/// nobody is asked, each sure suggestion is taken, and a conflict between projects is kept. One
/// `whydex undo` takes back the whole run.
#[derive(clap::Args)]
#[command(after_help = example("whydex tidy\nwhydex tidy --type feedback --dry-run"))]
pub struct TidyArgs {
    /// Only the group with this key, as `dupes` prints it
    #[arg(long = "group", value_name = "KEY")]
    keys: Vec<String>,
    /// Do not ask the judge, and leave out what it has said before
    #[arg(long)]
    no_judge: bool,
    /// Forget all that the judge has said, and ask again
    #[arg(long, conflicts_with = "keys")]
    rejudge: bool,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    filters: Filters,
}

impl TidyArgs {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        let (consent, json, keys) = (&self.consent, self.format.json, &self.keys);
        consent.ensure_can_be_given()?;
        ensure!(
            !json || consent.yes || consent.dry_run,
            "--json asks no questions, so it needs --yes or --dry-run"
        );
        let filter = Filter::from(self.filters);
        if self.rejudge {
            Verdicts::default().save(&cx.client.setup.cache_dir)?;
        }
        // In an agent's shell, the agent is the judge.
        let may_judge = !self.no_judge && !cx.viewer.is_agent();
        let judge = may_judge.then(|| Judge::configured(&cx.client.setup));
        let judge = judge.transpose()?.flatten();
        let mut judging = judge.map(|judge| Judging::new(judge, consent, &filter));
        // A new verdict could change the groups that the keys stand for.
        if let Some(judging) = judging.as_mut().filter(|_| keys.is_empty()) {
            judging.compare(cx)?;
        }

        let dupes = Dupes {
            with_verdicts: !self.no_judge,
            ..Dupes::usual(filter.clone())
        };
        let groups = cx.ask(dupes.clone())?;
        if let Some(key) = (keys.iter()).find(|&key| groups.iter().all(|it| it.key != *key)) {
            anyhow::bail!("no group has the key {key}; `whydex dupes` prints them");
        }
        let chosen = |mut groups: Vec<Group>, conflicts: bool| {
            groups.retain(|group| {
                (group.relation == Relation::Conflict) == conflicts
                    && (keys.is_empty() || keys.contains(&group.key))
            });
            groups
        };
        // Conflicts come first, since no rule is promoted while another says the opposite.
        let mut review = Review::new(consent, json, dupes.with_verdicts);
        let settled = review.go_through(cx, &chosen(groups, true)).and_then(|()| {
            if review.has_quit {
                return Ok(());
            }
            if let Some(judging) = &mut judging {
                judging.draft(cx, keys)?;
            }
            let groups = cx.ask_quietly(dupes)?;
            review.go_through(cx, &chosen(groups, false))
        });
        // Whatever went wrong, the user learns how to take back what was done.
        let exit = review.conclude(cx)?;
        if may_judge && judging.is_none() && !cx.has_no_memory {
            cx.console.remark(JUDGE_OFFER);
        }
        settled.map(|()| exit)
    }
}
