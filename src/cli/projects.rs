use std::path::Path;

use anyhow::{Result, bail};
use serde_json::json;

use super::consent::Consent;
use super::console::Console;
use super::context::{Context, Exit, Format, example};
use whydex_core::engine;
use whydex_core::inventory::ProjectInfo;
use whydex_sources::platform::{Shell, real_path};
use whydex_sources::{Evidence, Mark, PrivacyRule, Restriction, expand_home, memory_forced};
use whydex_text::{day, fold, note_time};

/// List projects: their paths and notes, and why any is private or excluded
#[derive(clap::Args)]
#[command(after_help = example("whydex projects\nwhydex projects --lift old-client"))]
pub struct ProjectsArgs {
    /// Give excluded projects a row too
    #[arg(long)]
    all: bool,
    /// End this project's marks, other than those of a rule that fits it now
    #[arg(
        long,
        value_name = "NAME|ID|PATH",
        allow_hyphen_values = true,
        conflicts_with = "all"
    )]
    lift: Option<String>,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    format: Format,
}

impl ProjectsArgs {
    pub fn run(self, cx: &mut Context) -> Result<Exit> {
        if self.lift.is_some() {
            cx.viewer.ensure_owner("`--lift`")?;
        }
        let projects = cx.ask(engine::Projects {
            memory_forced: memory_forced(),
        })?;
        if let Some(name) = &self.lift {
            return self.lift(cx, one_called(name, &cx.client.setup.home, &projects)?);
        }
        let is_listed = |project: &&ProjectInfo| self.all || !project.excluded;
        let listed: Vec<&ProjectInfo> = projects.iter().filter(is_listed).collect();
        let console = &mut cx.console;
        if self.format.json {
            console.json_lines(&listed)?;
            return Ok(Exit::found(!listed.is_empty()));
        }
        let mut restricted = projects
            .iter()
            .filter(|it| (it.private || it.excluded) && !cx.viewer.is_agent())
            .peekable();
        if !listed.is_empty() {
            let rows: Vec<_> = listed.iter().map(|project| row(project, console)).collect();
            let heads = [
                "PROJECT", "NOTES", "CHANGED", "LOAD", "MEMORY", "PATH", "TYPES",
            ];
            console.table(&heads, &[1, 3], rows.into_iter());
            if restricted.peek().is_some() {
                console.line("");
            }
        }
        for project in restricted {
            let name = distinct_name(project, &projects, console);
            explain(project, &name, &cx.client.setup.root_arguments(), console);
        }
        Ok(Exit::found(!listed.is_empty()))
    }

    fn lift(&self, cx: &mut Context, project: &ProjectInfo) -> Result<Exit> {
        let (lifted, staying): (Vec<&Mark>, Vec<&Mark>) =
            project.marks.iter().partition(|mark| mark.can_be_lifted());
        if !self.format.json {
            for mark in &lifted {
                let line = cx
                    .console
                    .plain(describe(&project.project, mark, &cx.console));
                cx.console.wrapped("", &line);
            }
        }
        for mark in staying {
            let sentence = describe(&project.project, mark, &cx.console);
            cx.console
                .remark(&format!("{sentence} That cannot be lifted."));
        }
        if lifted.is_empty() {
            let message = format!("{} has no mark to lift.", project.project);
            return Ok(cx.found(false, &message));
        }
        let question = "Lift this, so that other projects' agents may get its notes?";
        let agreed = self.consent.agrees(cx, question)?;
        if agreed {
            let rules = lifted.iter().map(|mark| mark.rule.clone());
            engine::change_privacy_records(&cx.client.setup, |it| it.lift(&project.slug, rules))?;
        }
        if self.format.json {
            let id = &project.project_id;
            let report = json!({ "project_id": id, "marks": lifted, "applied": agreed });
            cx.console.json_lines([report])?;
        } else {
            cx.console.line(if agreed {
                "Lifted."
            } else {
                "Nothing was changed."
            });
        }
        Ok(Exit::found(agreed || self.consent.dry_run))
    }
}

/// Lifting opens notes up, so a part of a name is not enough.
fn one_called<'a>(name: &str, home: &Path, projects: &'a [ProjectInfo]) -> Result<&'a ProjectInfo> {
    if let Some(project) = projects.iter().find(|project| project.project_id == name) {
        return Ok(project);
    }
    // The folder is often gone, so only the part of its path that is left can be resolved.
    let path = std::path::absolute(expand_home(Path::new(name), home)).unwrap_or_default();
    let real = path
        .ancestors()
        .find_map(|above| Some(real_path(above).ok()?.join(path.strip_prefix(above).ok()?)));
    let folded = fold(name);
    let tests: [&dyn Fn(&ProjectInfo) -> bool; 3] = [
        &|it| it.project == name,
        &|it| fold(&it.project) == folded || it.project_id.eq_ignore_ascii_case(name),
        &|it| {
            it.project_path
                .as_ref()
                .is_some_and(|own| *own == path || Some(own) == real.as_ref())
        },
    ];
    let named = tests
        .iter()
        .map(|test| Vec::from_iter(projects.iter().filter(|it| test(it))))
        .find(|named| !named.is_empty())
        .unwrap_or_default();
    match named[..] {
        [project] => Ok(project),
        [] => bail!("no project has the name, id or path {name}; `whydex projects` lists them"),
        _ => {
            let ids: Vec<&str> = named.iter().map(|it| it.project_id.as_str()).collect();
            bail!(
                "several projects are called {name}; give one of {}",
                ids.join(", ")
            )
        }
    }
}

/// A project's name, and its path or id if another has that name too.
fn distinct_name(project: &ProjectInfo, all: &[ProjectInfo], console: &Console) -> String {
    let mut namesakes = all
        .iter()
        .filter(|it| it.project == project.project && it.project_id != project.project_id)
        .peekable();
    if namesakes.peek().is_none() {
        return project.project.clone();
    }
    let detail = match &project.project_path {
        Some(path) if namesakes.all(|it| it.project_path != project.project_path) => {
            console.path(path)
        }
        _ => project.project_id.clone(),
    };
    format!("{} ({detail})", project.project)
}

fn row(project: &ProjectInfo, console: &Console) -> Vec<String> {
    let mut types: Vec<(usize, &str)> = project
        .types
        .iter()
        .map(|(kind, &count)| (count, kind.as_str()))
        .collect();
    types.sort_by_key(|(count, _)| std::cmp::Reverse(*count));
    if project.instruction_files > 0 {
        types.push((project.instruction_files, "instructions"));
    }
    if project.turns > 0 {
        types.push((
            project.turns,
            if project.turns == 1 { "turn" } else { "turns" },
        ));
    }
    let types: Vec<String> = types
        .iter()
        .map(|(count, kind)| format!("{count} {kind}"))
        .collect();
    let path = match (&project.project_path, project.resolution.as_deref()) {
        (Some(path), Some("missing")) => format!("{} (missing)", console.path(path)),
        (Some(path), _) => console.path(path),
        (None, resolution) => resolution.unwrap_or("-").to_owned(),
    };
    let mut memory = String::from(if project.memory_enabled { "on" } else { "off" });
    if project.excluded {
        memory.push_str(", excluded");
    } else if project.private {
        memory.push_str(", private");
    }
    let percent = |share: f64| format!("{:.0}%", share * 100.0);
    vec![
        project.project.clone(),
        project.notes.to_string(),
        project
            .modified
            .map(note_time)
            .map_or_else(|| "-".into(), day),
        project.load_share.map_or_else(|| "-".into(), percent),
        memory,
        path,
        types.join(", "),
    ]
}

/// Says why a project is private or excluded, and how to end a mark that no file shows.
fn explain(project: &ProjectInfo, name: &str, root_arguments: &[String], console: &mut Console) {
    let marks = project.marks.iter();
    let mut sentences: Vec<String> = marks.map(|mark| describe(name, mark, console)).collect();
    if sentences.is_empty() {
        sentences.push(format!(
            "{name} is private in part: its repository holds or names some of its notes, and \
             config.toml does not list it in `shared`."
        ));
    }
    for sentence in sentences {
        console.wrapped("", &console.plain(sentence));
    }
    if project.marks.iter().any(Mark::can_be_lifted) {
        let roots = root_arguments.iter().map(String::as_str);
        let words = ["whydex", "projects", "--lift", &project.project_id];
        let command = Shell::NATIVE.command(words.into_iter().chain(roots));
        console.line(format!("  To lift the mark: {}", console.plain(command)));
    }
}

fn describe(name: &str, mark: &Mark, console: &Console) -> String {
    let (state, setting) = match mark.restriction {
        Restriction::Private => ("private", "private"),
        Restriction::Excluded => ("excluded", "exclude"),
    };
    let rule = match &mark.rule {
        // Such a mark is private even if its pattern is under `exclude`.
        PrivacyRule::Pattern(pattern) if mark.evidence == Evidence::Checkout => {
            format!("\"{pattern}\" in config.toml")
        }
        PrivacyRule::Pattern(pattern) => format!("\"{pattern}\" under `{setting}` in config.toml"),
        PrivacyRule::Marker(folder) => console.path(&folder.join(".whydexignore")),
        PrivacyRule::LostRecords(file) => {
            return format!(
                "{name} is {state}: its folder is gone, and whydex cannot use {}, which may have held \
                 a mark for it. Repair or delete that file, in a folder that can be written.",
                console.path(file)
            );
        }
        PrivacyRule::FormerOwner(folder) => {
            return format!(
                "{name} is given to no agent: its folder has belonged to the repository at {} and to \
                 another, and its notes may be those of either.",
                console.path(folder)
            );
        }
        PrivacyRule::UnknownOwner {} => {
            return format!(
                "{name} is withheld from other agents: its folder is gone, and may have been a \
                 worktree of a private repository."
            );
        }
        PrivacyRule::Imported { synced: Some(_) } => {
            return format!("{name} is {state}: another of your machines says that it is.");
        }
        PrivacyRule::Imported { synced: None } => {
            return format!("{name} is {state}: an import says that it is.");
        }
        PrivacyRule::Unfiled {} => {
            return format!(
                "{name} is given to no agent: its text belongs to no repository, and may tell of any."
            );
        }
        PrivacyRule::Mixed {} => {
            return format!(
                "{name} is given to no agent: its turns may hold the text of any conversation."
            );
        }
    };
    let reason = match mark.evidence {
        Evidence::Seen => format!("{rule} covers it"),
        Evidence::Remembered => format!("whydex remembers that {rule} covered it"),
        Evidence::Slug => format!("its folder is not found, and by its slug {rule} may cover it"),
        Evidence::Checkout => format!(
            "it seems to be another checkout of a repository that {rule} covers. It is still \
             indexed and archived"
        ),
    };
    format!("{name} is {state}: {reason}.")
}
