//! What the stages' tables of cases share: a home folder with a few files, and an engine on it.

use std::fs;

use crate::engine::{Answer, Engine, Question, Warning};
use whydex_sources::{Setup, Viewer};

pub struct Scratch {
    pub folder: tempfile::TempDir,
    pub engine: Engine,
}

impl Scratch {
    /// `app/a.md` is a note of the project `app`, and a name with no folder is a file of the home folder.
    pub fn with<'a>(files: impl IntoIterator<Item = (impl AsRef<str>, &'a str)>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path();
        for (name, text) in files {
            let path = match name.as_ref().split_once('/') {
                Some((project, name)) => {
                    home.join(format!(".claude/projects/{project}/memory/{name}"))
                }
                None => home.join(name.as_ref()),
            };
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let setup = Setup {
            home: home.to_owned(),
            claude_dir: home.join(".claude"),
            agent_folders: Default::default(),
            managed_settings: home.join("managed-settings.json"),
            config_home: home.join(".config"),
            config_file: home.join("config.toml"),
            ..Setup::from_environment(&[]).unwrap()
        };
        let engine = Engine::new(setup.with_own_files_in(home));
        Self { folder, engine }
    }

    pub fn ask<Q: Question>(&self, viewer: &Viewer, question: Q) -> (Q::Reply, Vec<Warning>) {
        let answer = self.engine.scan_and_answer(
            viewer,
            std::path::Path::new(""),
            &question.into(),
            &|_, _| {},
        );
        let Answer { reply, warnings } = answer.unwrap();
        (Q::reply_in(reply).unwrap(), warnings)
    }
}
