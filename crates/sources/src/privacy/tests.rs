//! Cases for the pure `verdicts`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::verdict::{Rules, verdicts};
use super::{PrivacyRule, Restriction};
use crate::config::patterns::Pattern;
use crate::discovery::disk::Disk;
use crate::discovery::draft::ProjectDraft;
use crate::repositories::identity::Identity;
use crate::repositories::repository::Repository;
use crate::repositories::slug::slug;

/// A main checkout of the repository `of`, in the folder `~/code/{path}`.
fn checkout(path: &str, of: &str) -> ProjectDraft {
    let folder = format!("/home/dev/code/{path}");
    let mut draft = ProjectDraft::new(slug(&folder), Repository::Resolved(folder.into()));
    draft.project.identity = Some(Identity {
        root: Some(of.into()),
        ..Identity::of_url(&format!("https://git.test/acme/{of}"))
    });
    draft
}

fn submodule(outer: &str, of: &str) -> ProjectDraft {
    let mut draft = checkout(&format!("{outer}/{of}"), of);
    draft.around = vec![PathBuf::from(format!("/home/dev/code/{outer}"))];
    draft.record.enclosing = draft.around.iter().cloned().collect();
    draft
}

fn lost(slug: &str) -> ProjectDraft {
    ProjectDraft::new(slug.into(), Repository::Unknown)
}

fn with(mut draft: ProjectDraft, change: impl FnOnce(&mut ProjectDraft)) -> ProjectDraft {
    change(&mut draft);
    draft
}

/// The strictest mark of the last project, where `payroll` is private and `oldclient` excluded.
fn verdict_of_last(others: Vec<ProjectDraft>) -> String {
    let home = Path::new("/home/dev");
    let pattern = |written, kind| Pattern::new(written, Some(kind), home, Disk::UNWATCHED).unwrap();
    let rules = Rules {
        patterns: &[
            pattern("payroll", Restriction::Private),
            pattern("oldclient", Restriction::Excluded),
        ],
        imported: &BTreeSet::new(),
        synced: &Default::default(),
        has_config: true,
        home,
    };
    let mut all = Vec::from(["payroll", "oldclient"].map(|name| checkout(name, name)));
    all.extend(others);
    let verdict = verdicts(&all, &rules).pop().unwrap();
    let marks = verdict.marks.iter();
    let Some(mark) = marks.min_by_key(|it| (std::cmp::Reverse(it.restriction), it.evidence)) else {
        return "open".into();
    };
    let nested = if verdict.enclosing.is_empty() {
        ""
    } else {
        ", nested"
    };
    format!("{:?} {:?}{nested}", mark.restriction, mark.evidence)
}

#[test]
fn each_kind_of_fact_gives_its_verdict() {
    let (shop, lib) = (|| checkout("shop", "shop"), || checkout("lib", "lib"));
    let clone = || checkout("hr", "payroll");
    let lift =
        |it: &mut ProjectDraft| it.record.lifted = [PrivacyRule::Pattern("payroll".into())].into();
    let had_marker =
        |it: &mut ProjectDraft| it.record.markers = it.paths().map(Path::to_owned).collect();
    let synced = |slug| with(lost(slug), |it| it.is_foreign = true);
    for (case, drafts, expected) in [
        ("no rule", vec![shop()], "open"),
        ("named", vec![], "Excluded Seen"),
        ("clone", vec![clone()], "Private Checkout"),
        (
            "clone of excluded",
            vec![checkout("oc", "oldclient")],
            "Private Checkout",
        ),
        ("lifted clone", vec![with(clone(), lift)], "open"),
        (
            "removed marker",
            vec![with(shop(), had_marker)],
            "Excluded Remembered",
        ),
        (
            "submodule",
            vec![submodule("payroll", "lib")],
            "Private Seen, nested",
        ),
        (
            "in a clone",
            vec![clone(), submodule("hr", "lib")],
            "Private Checkout, nested",
        ),
        (
            "in an open one",
            vec![shop(), submodule("shop", "lib")],
            "open",
        ),
        (
            "submodule's source",
            vec![submodule("payroll", "lib"), lib()],
            "open",
        ),
        (
            "its own marker",
            vec![with(submodule("payroll", "lib"), had_marker), lib()],
            "Private Checkout",
        ),
        ("lost", vec![lost("-home-dev-wt-fix")], "Private Remembered"),
        ("another machine's", vec![synced("-Users-ann-shop")], "open"),
        (
            "by its slug",
            vec![synced("-Users-ann-oldclient-src")],
            "Excluded Slug",
        ),
    ] {
        assert_eq!(verdict_of_last(drafts), expected, "{case}");
    }
}
