use std::collections::BTreeMap;

use anyhow::Result;

use super::console::{BAD, BOLD, Console, DIM, GOOD, MATCH, PROJECT};
use super::filters::Filters;
use super::{Context, Exit, Format, example};
use crate::audit::{Check, Finding, Severity};
use crate::engine;
use crate::sources::memory_forced;

/// Check every memory folder for what is lost, outdated or unsafe
///
/// It changes nothing, and exits 1 if there are warnings or errors.
#[derive(clap::Args)]
#[command(after_help = example("whydex audit --severity warning\nwhydex audit --project . --check expired"))]
pub struct Audit {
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
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    filters: Filters,
}

impl Audit {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        let (checks, severity) = (self.checks, self.severity);
        let findings = cx.ask(engine::Audit {
            filter: self.filters.into(),
            checks,
            severity,
            memory_forced: memory_forced(),
        })?;
        if self.format.json {
            cx.console.json_lines(&findings)?;
        } else if !cx.has_no_memory || !findings.is_empty() {
            print_summary(&mut cx.console, &findings);
            findings
                .chunk_by(|a, b| a.project_id == b.project_id)
                .for_each(|own| print_project(&mut cx.console, own));
        }
        Ok(Exit::found(
            findings
                .iter()
                .all(|finding| finding.severity == Severity::Info),
        ))
    }
}

fn print_summary(console: &mut Console, findings: &[Finding]) {
    console.line(console.paint(BOLD, crate::audit::summary(findings)));
    let mut counts = BTreeMap::<Check, usize>::new();
    findings
        .iter()
        .for_each(|finding| *counts.entry(finding.check).or_default() += 1);
    let counts: Vec<String> = counts
        .iter()
        .map(|(check, count)| format!("{count} {}", check.name()))
        .collect();
    if !counts.is_empty() {
        console.wrapped("", &counts.join(", "));
    }
}

fn print_project(console: &mut Console, findings: &[Finding]) {
    console.line(format!(
        "\n{}",
        console.paint(PROJECT.bold(), &findings[0].project)
    ));
    for finding in findings {
        let style = match finding.severity {
            Severity::Error => BAD.bold(),
            Severity::Warning => MATCH,
            Severity::Info => DIM,
        };
        let label = console.paint(
            style,
            format!("{} {}", finding.severity.name(), finding.check.name()),
        );
        console.line(format!(
            "  {label}  {}",
            console.location(&finding.path, finding.line)
        ));
        console.wrapped("    ", &console.plain(&finding.message));
        console.wrapped("    ", &console.paint(DIM, &finding.fix));
        if let Some(command) = &finding.command {
            console.line(format!("      {}", console.paint(GOOD, command)));
        }
    }
}
