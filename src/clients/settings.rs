//! What whydex adds to a client that takes no plugin of ours: its state, adding it, and taking it out.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Client;
use super::json_file::{JsonFile, Keys};
use super::plugin::{PluginState, own_folder, path_of_whydex};
use super::program::Program;
use whydex_core::tidy::FileDiff;
use whydex_sources::Setup;
use whydex_sources::platform::{self, Durability, Shell};
use whydex_sources::store::write_durably;
use whydex_text::sha256;

const MAX_SETTINGS_BYTES: u64 = 8 << 20;

/// What a client needs to know to list its settings.
pub struct Target<'a> {
    pub setup: &'a Setup,
    /// The agent's own folder.
    pub home: &'a Path,
    /// The whole path of this program. Its MCP server is `whydex mcp`.
    pub whydex: &'a str,
    client: &'static str,
}

impl Target<'_> {
    /// The hook's program and its arguments.
    pub fn hook_words(&self) -> [&str; 4] {
        [self.whydex, "hook", "--client", self.client]
    }

    /// The same as a line for this system's shell.
    pub fn hook_command(&self) -> String {
        Shell::NATIVE.command(self.hook_words())
    }

    /// Our server as the member of an editor's mcp.json that these keys lead to.
    pub fn server_in_mcp_json(&self, keys: &'static [&'static str]) -> Setting {
        let server =
            serde_json::json!({ "type": "stdio", "command": self.whydex, "args": ["mcp"] });
        Setting {
            file: self.home.join("mcp.json"),
            change: Change::Member(keys, server),
        }
    }

    /// Our server by the client's `mcp add` and `mcp remove`, which keep it in `file`. Both take
    /// `scope`, and `options` stand before the server's program.
    pub fn server(&self, file: &str, scope: &[&str], options: &[&str]) -> Setting {
        let words = |parts: &[&[&str]]| parts.concat().into_iter().map(str::to_owned).collect();
        Setting {
            file: self.home.join(file),
            change: Change::Command {
                keys: &["mcpServers", "whydex"],
                add: words(&[
                    &["mcp", "add"],
                    scope,
                    &["whydex"],
                    options,
                    &[self.whydex, "mcp"],
                ]),
                remove: words(&[&["mcp", "remove"], scope, &["whydex"]]),
            },
        }
    }

    /// A module of JavaScript, whose `body` reaches the hook through `ask`.
    pub fn script(&self, file: PathBuf, body: &str) -> Setting {
        let words = Value::from_iter(self.hook_words()).to_string();
        let opening = include_str!("script.js").replace("HOOK_WORDS", &words);
        Setting {
            file,
            change: Change::File(opening + body),
        }
    }

    /// A hook in a group of its own, as in Claude Code's settings.
    pub fn hook(&self, file: &str, keys: Keys, hook: &Value) -> Setting {
        Setting {
            file: self.home.join(file),
            change: Change::Hook(keys, json!({ "hooks": [hook] })),
        }
    }
}

pub struct Setting {
    pub file: PathBuf,
    pub change: Change,
}

pub enum Change {
    /// The client's own commands, by their arguments, put an entry at these keys of a JSON file and
    /// take it out.
    Command {
        keys: Keys,
        add: Vec<String>,
        remove: Vec<String>,
    },
    /// A value at these keys of a JSON file.
    Member(Keys, Value),
    /// An entry that runs our hook, in the list at these keys of a JSON file.
    Hook(Keys, Value),
    /// The text of a file that is wholly ours.
    File(String),
}

/// How a file was before whydex changed it, so that removal can leave it so to the byte.
#[derive(Default, Serialize, Deserialize)]
struct Original {
    text: Option<String>,
    /// The folders that were made for it, the innermost first.
    new_folders: Vec<PathBuf>,
    /// A hash of how whydex left it. After anyone else's edit, only our entries are put back.
    left: Option<String>,
}

impl Original {
    fn is_as_left(&self, text: Option<&str>) -> bool {
        text.is_some() && text.map(sha256) == self.left
    }
}

type Texts<'a> = BTreeMap<&'a Path, Option<String>>;

pub struct Settings {
    settings: Vec<Setting>,
    whydex: String,
    command: &'static str,
    program: Option<Program>,
    originals_file: PathBuf,
}

impl Settings {
    pub fn of(
        client: &dyn Client,
        list: fn(&Target<'_>) -> Vec<Setting>,
        setup: &Setup,
    ) -> Result<Self> {
        let whydex = path_of_whydex(None)?;
        let whydex = (whydex.to_str())
            .with_context(|| format!("a client cannot name {whydex:?}, which is not UTF-8"))?;
        let target = Target {
            setup,
            home: setup.home_of(client.agent()),
            whydex,
            client: client.agent().name(),
        };
        Ok(Self {
            settings: list(&target),
            whydex: whydex.to_owned(),
            command: client.command(),
            program: Program::find(client.command(), setup),
            originals_file: own_folder(client, setup).with_extension("json"),
        })
    }

    pub fn state(&self) -> Result<PluginState> {
        let texts = self.texts()?;
        let (mut has_any, mut has_all) = (false, true);
        for setting in &self.settings {
            let text = texts[&*setting.file].as_deref();
            has_any |= setting.is_in(text)?;
            has_all &= setting.is_current(text, &self.whydex)?;
        }
        Ok(match (has_any, has_all) {
            (false, _) => PluginState::Missing,
            (true, true) => PluginState::Current,
            (true, false) => PluginState::Stale("it is incomplete or runs another whydex".into()),
        })
    }

    /// What whydex itself would write. The client's own commands are not foreseen.
    pub fn diffs(&self, removes: bool) -> Result<Vec<FileDiff>> {
        let before = self.texts()?;
        let after = match removes {
            true => self.restored(&before, before.clone())?,
            false => self.edited(before.clone(), false)?,
        };
        let changed = after.iter().filter(|(file, text)| before[*file] != **text);
        let diff = |(file, text): (&&Path, &Option<String>)| {
            FileDiff::between(file, before[file].as_deref(), text.as_deref())
        };
        Ok(changed.map(diff).collect())
    }

    pub fn install(&self) -> Result<()> {
        let before = self.texts()?;
        let (mut originals, mut restorable) = (self.originals(), BTreeSet::new());
        for (&file, text) in &before {
            let (mut has_any, mut has_current) = (false, false);
            for setting in self.settings.iter().filter(|it| it.file == file) {
                has_any |= setting.is_in(text.as_deref())?;
                has_current |= setting.is_current(text.as_deref(), &self.whydex)?;
            }
            // An entry that is there before our first change is the user's own.
            if !has_any || !has_current && !originals.contains_key(file) {
                let missing = file.ancestors().skip(1).take_while(|it| !it.exists());
                let original = Original {
                    text: text.clone(),
                    new_folders: missing.map(Path::to_owned).collect(),
                    left: None,
                };
                originals.insert(file.to_owned(), original);
            } else if !(originals.entry(file.to_owned()).or_default()).is_as_left(text.as_deref()) {
                continue;
            }
            restorable.insert(file);
        }
        for setting in &self.settings {
            let text = before[&*setting.file].as_deref();
            if let Change::Command { add, remove, .. } = &setting.change
                && !setting.is_current(text, &self.whydex)?
            {
                if setting.is_in(text)? {
                    self.run(remove)?;
                }
                self.run(add)?;
            }
        }
        for (file, text) in self.edited(self.texts()?, false)? {
            put(file, text.as_deref())?;
            if let Some(original) = originals.get_mut(file) {
                original.left = text
                    .filter(|_| restorable.contains(file))
                    .as_deref()
                    .map(sha256);
            }
        }
        let folder = self.originals_file.parent().context("it has no folder")?;
        platform::create_private_dir_and_parent(folder)?;
        Ok(write_durably(
            &self.originals_file,
            &serde_json::to_vec(&originals)?,
        )?)
    }

    pub fn remove(&self) -> Result<()> {
        let before = self.texts()?;
        for setting in &self.settings {
            if let Change::Command { remove, .. } = &setting.change
                && setting.is_in(before[&*setting.file].as_deref())?
            {
                self.run(remove)?;
            }
        }
        for (file, text) in self.restored(&before, self.texts()?)? {
            put(file, text.as_deref())?;
        }
        for folder in self.originals().values().flat_map(|it| &it.new_folders) {
            // It stays if anything else has been put there.
            let _ = fs::remove_dir(folder);
        }
        put(&self.originals_file, None)
    }

    fn texts(&self) -> Result<Texts<'_>> {
        let files = self.settings.iter().map(|it| &*it.file);
        files.map(|file| Ok((file, text_of(file)?))).collect()
    }

    fn edited<'a>(&'a self, mut texts: Texts<'a>, removes: bool) -> Result<Texts<'a>> {
        for setting in &self.settings {
            let text = texts.entry(&setting.file).or_default();
            *text = setting.edited(text.take(), removes)?;
        }
        Ok(texts)
    }

    /// The `texts` without our entries, and with those that they replaced. They were as `before`
    /// until the client's own commands ran.
    fn restored<'a>(&'a self, before: &Texts<'_>, texts: Texts<'a>) -> Result<Texts<'a>> {
        let (originals, mut texts) = (self.originals(), self.edited(texts, true)?);
        for setting in &self.settings {
            let Some(original) = originals.get(&setting.file) else {
                continue;
            };
            let text = texts.entry(&setting.file).or_default();
            if original.is_as_left(before[&*setting.file].as_deref()) {
                text.clone_from(&original.text);
            } else if setting.is_in(original.text.as_deref())?
                && setting.is_in(before[&*setting.file].as_deref())?
            {
                *text = setting.with_entry_of(original.text.as_deref(), text.as_deref())?;
            }
        }
        Ok(texts)
    }

    fn originals(&self) -> BTreeMap<PathBuf, Original> {
        let bytes = fs::read(&self.originals_file).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    fn run(&self, arguments: &[String]) -> Result<()> {
        let absent = || format!("`{}` is not on the PATH", self.command);
        let arguments = Vec::from_iter(arguments.iter().map(String::as_str));
        (self.program.as_ref().with_context(absent)?.run(&arguments)).map(drop)
    }
}

impl Setting {
    /// Whether the file has it, though perhaps from another whydex.
    fn is_in(&self, text: Option<&str>) -> Result<bool> {
        Ok(match &self.change {
            Change::Command { keys, .. } | Change::Member(keys, _) => {
                self.json(text)?.get(keys).is_some()
            }
            Change::Hook(keys, _) => self.json(text)?.items(keys).iter().any(is_our_hook),
            Change::File(_) => text.is_some(),
        })
    }

    fn is_current(&self, text: Option<&str>, whydex: &str) -> Result<bool> {
        Ok(match &self.change {
            Change::Command { keys, .. } => {
                let entry = self.json(text)?.get(keys).unwrap_or_default().to_string();
                entry.contains(&Value::from(whydex).to_string())
            }
            Change::Member(keys, value) => self.json(text)?.get(keys).as_ref() == Some(value),
            Change::Hook(keys, value) => self.json(text)?.items(keys).contains(value),
            Change::File(ours) => text == Some(ours),
        })
    }

    fn edited(&self, text: Option<String>, removes: bool) -> Result<Option<String>> {
        let is_done = match &self.change {
            Change::Command { .. } => true,
            _ if removes => !self.is_in(text.as_deref())?,
            _ => self.is_current(text.as_deref(), "")?,
        };
        let edit = |edit: &dyn Fn(&JsonFile) -> Result<()>| {
            let json = self.json(text.as_deref())?;
            edit(&json).with_context(|| format!("cannot change {}", self.file.display()))?;
            Ok(Some(json.to_string()))
        };
        match &self.change {
            _ if is_done => Ok(text),
            Change::Command { .. } => Ok(text),
            Change::File(ours) => Ok((!removes).then(|| ours.clone())),
            Change::Member(keys, value) => edit(&|it| it.set(keys, (!removes).then_some(value))),
            Change::Hook(keys, value) => {
                edit(&|it| it.replace_items(keys, is_our_hook, (!removes).then_some(value)))
            }
        }
    }

    /// `text`, with what `original` has in this setting's place.
    fn with_entry_of(&self, original: Option<&str>, text: Option<&str>) -> Result<Option<String>> {
        let json = match &self.change {
            Change::File(_) => return Ok(original.map(str::to_owned)),
            Change::Command { keys, .. } | Change::Member(keys, _) => {
                let json = self.json(text)?;
                json.set(keys, self.json(original)?.get(keys).as_ref())?;
                json
            }
            Change::Hook(keys, _) => {
                let json = self.json(text)?;
                for hook in self
                    .json(original)?
                    .items(keys)
                    .into_iter()
                    .filter(is_our_hook)
                {
                    json.replace_items(keys, |_| false, Some(&hook))?;
                }
                json
            }
        };
        Ok(Some(json.to_string()))
    }

    fn json(&self, text: Option<&str>) -> Result<JsonFile> {
        JsonFile::parse(text.unwrap_or_default())
            .with_context(|| format!("{} is not JSON", self.file.display()))
    }
}

fn is_our_hook(entry: &Value) -> bool {
    let entry = entry.to_string();
    ["whydex", "hook", "--client"]
        .iter()
        .all(|word| entry.contains(word))
}

fn text_of(file: &Path) -> Result<Option<String>> {
    let text = match platform::read_bytes(file, MAX_SETTINGS_BYTES) {
        Err(error) if platform::is_absent(&error) => return Ok(None),
        read => read.map_err(anyhow::Error::from),
    };
    let text = text.and_then(|(bytes, _)| Ok(String::from_utf8(bytes)?));
    (text.map(Some)).with_context(|| format!("cannot read {}", file.display()))
}

/// A symlink stays one, and the file keeps its permissions.
fn put(file: &Path, text: Option<&str>) -> Result<()> {
    if text_of(file)?.as_deref() == text {
        return Ok(());
    }
    let write = |text: &str| {
        let real = platform::real_path(file).unwrap_or_else(|_| file.to_owned());
        let permissions = real.metadata().map(|it| it.permissions());
        real.parent().map_or(Ok(()), fs::create_dir_all)?;
        platform::write_atomically(&real, text.as_bytes(), Durability::Synced)?;
        permissions.map_or(Ok(()), |it| fs::set_permissions(&real, it))
    };
    (text.map_or_else(|| fs::remove_file(file), write))
        .with_context(|| format!("cannot change {}", file.display()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const USERS: &str = "\u{feff}{\r\n  // Mine.\r\n  \"theme\": \"dark\",\r\n  \"hooks\": { \"Prompt\": [{ \"command\": \"mine\" }] }\r\n}\r\n";

    fn settings_in(folder: &Path, whydex: &str) -> Settings {
        let setting = |name: &str, change| Setting {
            file: folder.join(name),
            change,
        };
        let hook = json!({ "command": format!("{whydex} hook --client some") });
        Settings {
            settings: vec![
                setting(
                    "settings.json",
                    Change::Member(&["servers", "whydex"], json!({ "command": whydex })),
                ),
                setting("settings.json", Change::Hook(&["hooks", "Prompt"], hook)),
                setting("extensions/whydex.js", Change::File(whydex.into())),
            ],
            whydex: whydex.into(),
            command: "some",
            program: None,
            originals_file: folder.join("data/plugin/some.json"),
        }
    }

    #[test]
    fn removal_leaves_every_file_as_it_was_even_after_an_upgrade() {
        for before in [Some(USERS), Some(""), None] {
            let folder = tempfile::tempdir().unwrap();
            let (folder, file) = (folder.path(), folder.path().join("settings.json"));
            put(&file, before).unwrap();
            let [old, new] = ["/old/whydex", "/new/whydex"].map(|it| settings_in(folder, it));
            assert_eq!(old.diffs(false).unwrap().len(), 2);
            old.install().unwrap();
            assert!(matches!(new.state().unwrap(), PluginState::Stale(_)));
            new.install().unwrap();
            assert!(matches!(new.state().unwrap(), PluginState::Current));
            assert!(!text_of(&file).unwrap().unwrap().contains("/old/"));
            new.remove().unwrap();
            assert_eq!(text_of(&file).unwrap().as_deref(), before);
            assert!(!folder.join("extensions").exists());
        }
    }

    #[test]
    fn removal_keeps_what_the_user_has_changed_since() {
        let folder = tempfile::tempdir().unwrap();
        let (settings, file) = (
            settings_in(folder.path(), "whydex"),
            folder.path().join("settings.json"),
        );
        put(&file, Some(USERS)).unwrap();
        settings.install().unwrap();
        let edited = text_of(&file).unwrap().unwrap().replace("dark", "light");
        put(&file, Some(&edited)).unwrap();
        settings.remove().unwrap();
        let left = text_of(&file).unwrap().unwrap();
        assert!(
            ["// Mine.", "light", "\"mine\""]
                .iter()
                .all(|it| left.contains(it)),
            "{left}"
        );
        assert!(!left.contains("whydex"), "{left}");
    }

    #[test]
    fn a_file_that_is_not_understood_is_not_touched() {
        for text in ["{ \"theme\": ", "[]", r#"{ "servers": 3 }"#] {
            let folder = tempfile::tempdir().unwrap();
            put(&folder.path().join("settings.json"), Some(text)).unwrap();
            assert!(settings_in(folder.path(), "whydex").install().is_err());
            assert_eq!(
                fs::read_to_string(folder.path().join("settings.json")).unwrap(),
                text
            );
            assert!(!folder.path().join("extensions").exists());
        }
    }
}
