//! `audit`: report what is lost, outdated or unsafe, and with `--fix` mend what is mechanical.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;

use super::consent::{Consent, plan_as_json};
use super::console::{BAD, BOLD, Console, DIM, GOOD, MATCH, PROJECT};
use super::context::{Context, Exit, Format, example};
use super::filters::Filters;
use super::render::fitted;
use whydex_core::audit::{Check, Finding, Severity};
use whydex_core::catalog::Suggestion;
use whydex_core::engine;
use whydex_core::tidy;
use whydex_sources::memory_forced;
use whydex_text::counted;

/// So many findings fit a screen with their advice, and so many without it.
const SHOWN_IN_FULL: usize = 3;
const SHOWN_IN_BRIEF: usize = 5;
const BRIEF_COLUMNS: usize = 110;

/// Check every memory folder for what is lost, outdated or unsafe
///
/// It prints counts and the gravest findings, or all of them with --full, --check or --all.
/// It exits 1 if there are warnings or errors that you have not kept. Without --fix it changes
/// nothing.
#[derive(clap::Args)]
#[command(
    after_help = example(
        "whydex audit --severity warning\nwhydex audit --project . --check expired\n\
         whydex audit --fix --dry-run"
    ),
    mut_arg("yes", |yes| yes.requires("fix")),
    mut_arg("dry_run", |dry_run| dry_run.requires("fix"))
)]
pub struct AuditArgs {
    /// Only this check
    #[arg(
        long = "check",
        value_name = "NAME",
        ignore_case = true,
        value_delimiter = ','
    )]
    checks: Vec<Check>,
    /// Only findings of this severity or a graver one
    #[arg(long, value_name = "LEVEL", ignore_case = true, default_value = "info")]
    severity: Severity,
    /// Show every finding, with what to do about it
    #[arg(long, conflicts_with = "fix")]
    full: bool,
    /// Also show the findings that you have kept
    #[arg(long, conflicts_with = "fix")]
    all: bool,
    /// List unlisted notes, drop dead entries, quote frontmatter and split an index that is too
    /// long. With --check secret it also redacts, and with --check orphaned it moves a folder to
    /// its repository's new path
    #[arg(long)]
    fix: bool,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    filters: Filters,
}

impl AuditArgs {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        let mut findings = cx.ask(engine::Audit {
            filter: self.filters.into(),
            checks: self.checks.clone(),
            severity: self.severity,
            all: true,
            memory_forced: memory_forced(),
        })?;
        let with_kept = findings.len();
        findings.retain(|finding| self.all || !finding.kept);
        let json = self.format.json;
        if self.fix {
            return fix(cx, findings, &self.checks, &self.consent, json);
        }
        if json {
            cx.console.json_lines(&findings)?;
        } else if !cx.has_no_memory || !findings.is_empty() {
            print_summary(&mut cx.console, &findings, with_kept - findings.len());
            let wants_all = self.full || self.all || !self.checks.is_empty();
            if wants_all || findings.len() <= SHOWN_IN_FULL {
                for own in findings.chunk_by(|a, b| a.project_id == b.project_id) {
                    print_project(&mut cx.console, own);
                }
            } else {
                print_gravest(&mut cx.console, &findings);
            }
        }
        Ok(Exit::found(!findings.iter().any(Finding::needs_attention)))
    }
}

fn fix(
    cx: &mut Context,
    findings: Vec<Finding>,
    named: &[Check],
    consent: &Consent,
    json: bool,
) -> Result<Exit> {
    let is_asked_for = |finding: &Finding| {
        !finding.check.is_fixed_only_by_name() || named.contains(&finding.check)
    };
    let (asked_for, others): (Vec<_>, Vec<_>) = findings.into_iter().partition(is_asked_for);
    let mut plan = tidy::fix(&asked_for)?;
    let could_be_fixed = others.iter().filter(|finding| finding.repair.is_some());
    for (check, count) in counts_by_check(could_be_fixed) {
        plan.remarks.push(format!(
            "`whydex audit --fix --check {}` would mend {}.",
            check.name(),
            counted(count, "more finding")
        ));
    }
    if !plan.is_empty() {
        return consent.carry_out(cx, &plan, json);
    }
    for remark in &plan.remarks {
        cx.console.remark(remark);
    }
    if json {
        let report = plan_as_json(&plan, None, &plan.remarks);
        cx.console.json_lines([report])?;
    } else {
        cx.console.line("There is nothing to fix.");
    }
    Ok(Exit::found(true))
}

fn counts_by_check<'a>(findings: impl Iterator<Item = &'a Finding>) -> BTreeMap<Check, usize> {
    let mut counts = BTreeMap::new();
    for finding in findings {
        *counts.entry(finding.check).or_default() += 1;
    }
    counts
}

fn print_summary(console: &mut Console, findings: &[Finding], hidden: usize) {
    console.line(console.paint(BOLD, whydex_core::audit::summary(findings)));
    let counts: Vec<String> = counts_by_check(findings.iter())
        .iter()
        .map(|(check, count)| format!("{count} {}", check.name()))
        .collect();
    if !counts.is_empty() {
        console.wrapped("", &counts.join(", "));
    }
    let is_mechanical = |finding: &&Finding| {
        finding.repair.is_some() && !finding.kept && !finding.check.is_fixed_only_by_name()
    };
    let mechanical = findings.iter().filter(is_mechanical).count();
    if mechanical > 0 {
        console.line(format!("--fix offers a plan for {mechanical} of them."));
    }
    if hidden > 0 {
        let hidden = counted(hidden, "kept finding");
        console.line(console.paint(DIM, format!("--all also shows {hidden}.")));
    }
}

/// Checks of one severity take turns, so that a hundred of one kind do not hide another kind.
fn print_gravest(console: &mut Console, findings: &[Finding]) {
    let mut seen = BTreeMap::<Check, usize>::new();
    let mut ranked = Vec::from_iter(findings.iter().map(|finding| {
        let nth = seen.entry(finding.check).or_default();
        *nth += 1;
        ((Reverse(finding.severity), *nth, finding.check), finding)
    }));
    ranked.sort_by_key(|(rank, _)| *rank);
    console.line("");
    let room = console.prose_width().min(BRIEF_COLUMNS) - 4;
    for (_, finding) in ranked.iter().take(SHOWN_IN_BRIEF) {
        print_heading(console, finding);
        let message = console.plain(fitted(&finding.message, room));
        console.line(format!("    {message}"));
    }
    let rest = format!(
        "--full shows all {} with what to do, and --check NAME those of one kind.",
        findings.len()
    );
    console.line("");
    console.wrapped("", &console.paint(DIM, rest));
}

fn print_heading(console: &mut Console, finding: &Finding) {
    let (style, level) = match finding.severity {
        _ if finding.kept => (DIM, "kept".to_owned()),
        Severity::Error => (BAD.bold(), finding.severity.name()),
        Severity::Warning => (MATCH, finding.severity.name()),
        Severity::Info => (DIM, finding.severity.name()),
    };
    let label = console.paint(style, format!("{level} {}", finding.check.name()));
    let location = console.location(&finding.path, finding.line);
    console.line(format!("  {label}  {location}"));
}

fn print_project(console: &mut Console, findings: &[Finding]) {
    let project = console.paint(PROJECT.bold(), &findings[0].project);
    console.line(format!("\n{project}"));
    for finding in findings {
        print_heading(console, finding);
        console.wrapped("    ", &console.plain(&finding.message));
        console.wrapped("    ", &console.paint(DIM, &finding.fix));
        let commands = if finding.kept {
            vec![format!("whydex keep --remove {}", finding.key)]
        } else {
            Vec::from_iter(finding.suggestions.iter().map(Suggestion::command))
        };
        for command in commands {
            console.line(format!("      {}", console.paint(GOOD, command)));
        }
    }
}
