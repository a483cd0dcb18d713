//! `config.toml`. A mistake in it is an error, since ignoring one could expose an excluded project.
//!
//! The file names private projects and an error may be shown to any agent. So an error gives the
//! line and the kind of mistake, and quotes nothing.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::judge::JudgeSettings;
use super::patterns::Pattern;
use super::setup::{Setup, expand_home};
use crate::discovery::disk::Disk;
use crate::platform::{is_absent, plain_path};
use crate::privacy::Restriction;
use whydex_text::count_newlines;

const KEYS: [&str; 6] = [
    "exclude",
    "private",
    "shared",
    "allow_folders",
    "roots",
    "judge",
];
const NO_ROOT: &str =
    "each line below [roots] must be a label and a folder in quotes; other settings go above it";

#[derive(Default)]
pub(crate) struct Config {
    /// Those under `exclude` and `private`.
    pub patterns: Vec<Pattern>,
    pub rules_by_file: BTreeMap<PathBuf, WrittenRules>,
    /// The files that cannot be read any more, and whose last rules still hold.
    pub lost: Vec<PathBuf>,
    pub shared: Vec<Pattern>,
    pub allow_folders: Vec<PathBuf>,
    /// By label.
    pub roots: BTreeMap<String, PathBuf>,
}

/// The patterns of one file, as they are written there.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct WrittenRules {
    exclude: Vec<String>,
    private: Vec<String>,
}

impl WrittenRules {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl Config {
    /// The rules of every file that was ever read count too, since a client may not pass on the
    /// variable that leads to one. `remembered` has each as it was then.
    pub fn load(
        setup: &Setup,
        remembered: &BTreeMap<PathBuf, WrittenRules>,
        disk: Disk<'_>,
    ) -> Result<Self> {
        let (mut config, home) = (Self::default(), &*setup.home);
        for file in setup.config_files() {
            let added = read_if_present(&file, disk)
                .and_then(|text| text.map_or(Ok(()), |text| config.add(&file, &text, home, disk)));
            added.with_context(|| format!("cannot use {}", file.display()))?;
        }
        for (file, last) in remembered {
            if !config.rules_by_file.contains_key(file) {
                config.add_rules_of(file, last, home, disk);
            }
        }
        Ok(config)
    }

    /// For a file that this process is not pointed to. Its other settings do not count.
    fn add_rules_of(&mut self, file: &Path, last: &WrittenRules, home: &Path, disk: Disk<'_>) {
        let mut now = Self::default();
        if (disk.read(file)).is_ok_and(|text| now.add(file, &text, home, disk).is_ok()) {
            self.patterns.append(&mut now.patterns);
            return self.rules_by_file.append(&mut now.rules_by_file);
        }
        if !last.is_empty() {
            self.lost.push(file.to_owned());
        }
        let excluded = last.exclude.iter().map(|it| (it, Restriction::Excluded));
        let private = last.private.iter().map(|it| (it, Restriction::Private));
        for (written, restriction) in excluded.chain(private) {
            if let Ok(mut pattern) = Pattern::new(written, Some(restriction), home, disk) {
                pattern.is_lost = true;
                self.patterns.push(pattern);
            }
        }
        self.rules_by_file.insert(file.to_owned(), last.clone());
    }

    fn add(&mut self, file: &Path, text: &str, home: &Path, disk: Disk<'_>) -> Result<()> {
        let table = parse(text)?;
        JudgeSettings::among(table.get_ref(), text, home)?;
        for (key, value) in table.get_ref() {
            match value.get_ref().as_table() {
                Some(roots) if key.get_ref() == "roots" => {
                    for (label, path) in roots {
                        let path = root(path.get_ref(), home)
                            .map_err(|it| mistake_at(text, label.span(), &it))?;
                        self.roots.insert(label.get_ref().to_string(), path);
                    }
                }
                _ => (self.set(key.get_ref(), value.get_ref(), home, disk))
                    .map_err(|mistake| mistake_at(text, key.span(), &mistake))?,
            }
        }
        (self.rules_by_file).insert(file.to_owned(), toml::from_str(text)?);
        Ok(())
    }

    fn set(&mut self, key: &str, value: &DeValue, home: &Path, disk: Disk) -> Result<(), String> {
        let patterns = |restriction| {
            list(key, value, |written| {
                Pattern::new(written, restriction, home, disk).or(Err("is not a valid glob".into()))
            })
        };
        match key {
            "exclude" => self.patterns.extend(patterns(Some(Restriction::Excluded))?),
            "private" => self.patterns.extend(patterns(Some(Restriction::Private))?),
            "shared" => self.shared.extend(patterns(None)?),
            "allow_folders" => {
                (self.allow_folders).extend(list(key, value, |it| folder(it, home))?)
            }
            "roots" => return Err(NO_ROOT.into()),
            "judge" => {}
            _ => return Err(unknown_key(key)),
        }
        Ok(())
    }
}

pub(super) fn read_if_present(file: &Path, disk: Disk<'_>) -> Result<Option<String>> {
    match disk.read(file) {
        Ok(text) => Ok(Some(text)),
        Err(error) if !is_absent(&error) => Err(error.into()),
        Err(_) if is_behind_broken_symlink(file, disk) => {
            Err(anyhow!("a symlink on the way to it is broken"))
        }
        Err(_) => Ok(None),
    }
}

/// At this stage only the syntax can be wrong, and those messages hold none of the text.
pub(super) fn parse(text: &str) -> Result<Spanned<DeTable<'_>>> {
    DeTable::parse(text)
        .map_err(|error| mistake_at(text, error.span().unwrap_or_default(), error.message()))
}

pub(super) fn mistake_at(text: &str, span: Range<usize>, mistake: &str) -> anyhow::Error {
    let line = 1 + count_newlines(&text[..text.floor_char_boundary(span.start)]);
    anyhow!("line {line}: {mistake}")
}

/// A config that is kept with the user's dotfiles may be out of reach. That is not an empty one.
fn is_behind_broken_symlink(file: &Path, disk: Disk<'_>) -> bool {
    let is_broken = |path: &Path| {
        disk.entry(path).is_some_and(|kind| kind.is_symlink()) && disk.real(path).is_err()
    };
    file.ancestors().take(2).any(is_broken)
}

pub(super) fn list<T>(
    key: &str,
    value: &DeValue<'_>,
    parse: impl Fn(&str) -> Result<T, String>,
) -> Result<Vec<T>, String> {
    let wrong_type = || format!("`{key}` must be a list of strings, such as [\"one\", \"two\"]");
    let entries = value.as_array().ok_or_else(wrong_type)?;
    let entry = |(nth, entry): (usize, &Spanned<DeValue<'_>>)| {
        parse(entry.get_ref().as_str().ok_or_else(wrong_type)?)
            .map_err(|mistake| format!("entry {} of `{key}` {mistake}", nth + 1))
    };
    entries.iter().enumerate().map(entry).collect()
}

fn root(path: &DeValue<'_>, home: &Path) -> Result<PathBuf, String> {
    folder(path.as_str().ok_or(NO_ROOT)?, home).map_err(|it| format!("each folder in [roots] {it}"))
}

fn folder(written: &str, home: &Path) -> Result<PathBuf, String> {
    let expanded = expand_home(Path::new(written), home);
    if expanded.is_absolute() {
        Ok(plain_path(&expanded))
    } else {
        Err("must be absolute or start with `~/`".into())
    }
}

/// A key is named only if it is a slip for one of ours. Any other could be a project's name.
fn unknown_key(key: &str) -> String {
    let is_slip_for = |known: &&str| {
        let foreign = key
            .chars()
            .filter(|c| !known.contains(c.to_ascii_lowercase()));
        key.len().abs_diff(known.len()) <= 2 && foreign.count() <= 1
    };
    match KEYS.into_iter().find(is_slip_for) {
        Some(known) => format!("`{key}` is not a setting; did you mean `{known}`?"),
        None => format!("this is not a setting; they are {}", KEYS.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_gives_the_line_and_quotes_no_name() {
        for (text, expected) in [
            ("\nprivate = [\"payroll\"", "line 2: "),
            ("private = [payroll]", "line 1: "),
            ("private = [\"payroll\" \"hr\"]", "line 1: "),
            ("private = [\"payroll\\q\"]", "line 1: "),
            ("private = [\"hr\"]\nprivate = [\"payroll\"]", "line 2: "),
            ("[roots]\npayroll = \"~/a\"\npayroll = \"~/b\"", "line 3: "),
            ("private = \"payroll\"", "must be a list"),
            ("privat = [\"payroll\"]", "did you mean `private`"),
            ("payroll = \"private\"", "not a setting"),
            ("[payroll]\nprivate = true", "not a setting"),
            ("exclude = [\"a\", \"payroll[\"]", "entry 2 of `exclude`"),
            ("allow_folders = [\"payroll\"]", "must be absolute"),
            ("[roots]\nprivate = [\"payroll\"]", "go above it"),
            (
                "[roots]\na = \"~/a\"\n\nprivate = [\"payroll\"]",
                "line 4: ",
            ),
            ("[roots]\na = \"~/a\"\nb = \"payroll\"", "line 3: "),
        ] {
            let home = std::env::temp_dir();
            let parsed = Config::default().add(&home, text, &home, Disk::UNWATCHED);
            let error = format!("{:#}", parsed.err().unwrap());
            assert!(error.contains(expected), "{error}");
            assert!(!error.contains("payroll"), "{error}");
        }
    }
}
