//! `[judge]` in `config.toml`: which model may be sent passages, and those of which private projects.

use std::ops::Range;
use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result};
use serde::Serialize;
use toml::de::{DeTable, DeValue};

use super::file::{list, mistake_at, parse, read_if_present};
use super::setup::{Setup, expand_home};
use crate::discovery::disk::Disk;
use crate::platform::{self, Durability};
use whydex_text::lines_with_offsets;

const ONE_JUDGE: &str = "[judge] takes exactly one of `client`, `url` and `command`";
const UNKNOWN_KEY: &str =
    "[judge] takes client, url, command, model, timeout and allow; other settings go above it";
const BAD_URL: &str = "the judge's URL must be like http://localhost:11434/v1, with no name, password or query; \
    its key goes in WHYDEX_JUDGE_KEY";

#[derive(Clone, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum JudgeKind {
    /// The name of a client's program.
    Client(String),
    Url(String),
    /// It has at least one word.
    Command(Vec<String>),
}

impl JudgeKind {
    pub const CLIENTS: [&str; 2] = ["claude", "codex"];

    pub fn url(written: &str) -> Result<Self, &'static str> {
        let url = written.parse::<http::Uri>().or(Err(BAD_URL))?;
        let is_web = matches!(url.scheme_str(), Some("http" | "https"));
        let is_plain = url.host() != Some("") && !written.contains(['@', '?', '#']);
        (is_web && is_plain)
            .then(|| Self::Url(written.into()))
            .ok_or(BAD_URL)
    }

    /// A relative path would let the current folder choose the program.
    pub fn command(words: Vec<String>, home: &Path) -> Result<Self, &'static str> {
        let program = expand_home(Path::new(words.first().map_or("", String::as_str)), home);
        let is_bare_name = program.file_name() == Some(program.as_os_str());
        (is_bare_name || program.is_absolute())
            .then_some(Self::Command(words))
            .ok_or("the judge's program must be a name on the PATH, be absolute or start with `~/`")
    }
}

#[derive(Serialize)]
pub struct JudgeSettings {
    #[serde(flatten)]
    pub kind: JudgeKind,
    pub model: Option<String>,
    /// In seconds.
    pub timeout: Option<u32>,
    /// Private projects whose text the judge may be sent, each by its whole name, id or path.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allow: Vec<String>,
}

impl JudgeSettings {
    /// Unlike a privacy rule, a judge never comes from a config that was only remembered.
    pub fn load(setup: &Setup) -> Result<Option<Self>> {
        let file = setup.config_in_use();
        let read = || {
            let text = read_if_present(&file, Disk::UNWATCHED)?.unwrap_or_default();
            Self::among(parse(&text)?.get_ref(), &text, &setup.home)
        };
        read().with_context(|| format!("cannot use {}", file.display()))
    }

    pub(super) fn among(config: &DeTable, text: &str, home: &Path) -> Result<Option<Self>> {
        let Some((name, table)) = config.get_key_value("judge") else {
            return Ok(None);
        };
        let not_one = || mistake_at(text, name.span(), ONE_JUDGE);
        let (mut kinds, mut model, mut timeout, mut allow) = (vec![], None, None, vec![]);
        let mut set = |key: &str, value: &DeValue| -> Result<(), String> {
            let string = || value.as_str().ok_or(format!("`{key}` must be in quotes"));
            let path = |it: &str| Ok(expand_home(Path::new(it), home).display().to_string());
            match key {
                "client" if JudgeKind::CLIENTS.contains(&string()?) => {
                    kinds.push(JudgeKind::Client(string()?.into()))
                }
                "client" => Err(format!(
                    "`client` must be {}",
                    JudgeKind::CLIENTS.join(" or ")
                ))?,
                "url" => kinds.push(JudgeKind::url(string()?)?),
                "command" => kinds.push(JudgeKind::command(
                    list(key, value, |it| Ok(it.into()))?,
                    home,
                )?),
                "model" => model = Some(string()?.to_owned()),
                "timeout" => {
                    timeout =
                        Some(seconds(value).ok_or("`timeout` must be whole seconds, above 0")?)
                }
                "allow" => allow = list(key, value, path)?,
                _ => Err(UNKNOWN_KEY)?,
            }
            Ok(())
        };
        for (key, value) in table.get_ref().as_table().ok_or_else(not_one)? {
            set(key.get_ref(), value.get_ref()).map_err(|it| mistake_at(text, key.span(), &it))?;
        }
        let [kind] = kinds.try_into().map_err(|_| not_one())?;
        if matches!(kind, JudgeKind::Command(_)) && model.is_some() {
            return Err(mistake_at(
                text,
                name.span(),
                "a `command` takes no `model`",
            ));
        }
        Ok(Some(Self {
            kind,
            model,
            timeout,
            allow,
        }))
    }

    pub fn to_toml(&self) -> Result<String> {
        Ok(format!("[judge]\n{}", toml::to_string(self)?))
    }

    /// Replaces or removes `[judge]`. The file is often a symlink into the user's dotfiles.
    pub fn save(judge: Option<&Self>, setup: &Setup) -> Result<()> {
        let file = setup.config_in_use();
        let write = || -> Result<()> {
            let table = judge.map(Self::to_toml).transpose()?.unwrap_or_default();
            if read_if_present(&file, Disk::UNWATCHED)?.is_none() {
                platform::create_private_dir(
                    file.parent()
                        .ok_or(io::Error::from(io::ErrorKind::InvalidInput))?,
                )?;
                return Ok(platform::write_atomically(
                    &file,
                    table.as_bytes(),
                    Durability::Synced,
                )?);
            }
            let real = platform::real_path(&file)?;
            let (text, permissions) = (fs::read_to_string(&real)?, real.metadata()?.permissions());
            platform::write_atomically(
                &real,
                with_judge(&text, &table)?.as_bytes(),
                Durability::Synced,
            )?;
            Ok(fs::set_permissions(&real, permissions)?)
        };
        write().with_context(|| format!("cannot change {}", file.display()))
    }
}

fn seconds(value: &DeValue) -> Option<u32> {
    let number = value.as_integer()?;
    u32::from_str_radix(number.as_str(), number.radix())
        .ok()
        .filter(|&it| it > 0)
}

/// Swaps the lines that set the judge for `table`. Every other line keeps its bytes.
fn with_judge(text: &str, table: &str) -> Result<String> {
    let mut old: Vec<Range<usize>> = Vec::new();
    if let Some((name, value)) = parse(text)?.get_ref().get_key_value("judge") {
        let entries = value
            .get_ref()
            .as_table()
            .into_iter()
            .flatten()
            .chain([(name, value)]);
        old.extend(entries.flat_map(|(key, value)| [key.span(), value.span()]));
    }
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let (mut edited, mut table) = (String::new(), table.replace('\n', line_end));
    for ((start, _), line) in lines_with_offsets(text).zip(text.split_inclusive('\n')) {
        let overlaps = |span: &Range<usize>| span.start < start + line.len() && start < span.end;
        if !old.iter().any(overlaps) {
            edited += line;
        } else if old
            .last()
            .is_some_and(|it| overlaps(it) && text[it.clone()].starts_with('['))
        {
            // A table can take the place of a header only. Elsewhere it would swallow the next keys.
            edited += &std::mem::take(&mut table);
        }
    }
    if !table.is_empty() && !edited.is_empty() && !edited.ends_with('\n') {
        edited += line_end;
    }
    Ok(edited + &table)
}
