//! The systemd user unit or launchd agent that starts the daemon at login.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::logging;
use crate::platform;
use crate::sources::Setup;

pub struct Service {
    pub file: PathBuf,
    name: String,
    arguments: Vec<String>,
    environment: Vec<(&'static str, String)>,
}

impl Service {
    pub fn of(setup: &Setup) -> Result<Self> {
        let is_default = setup.roots.is_empty() && setup.claude_dir == setup.home.join(".claude");
        let name = if is_default {
            "whydex".to_owned()
        } else {
            format!("whydex-{}", setup.instance())
        };
        let file = if platform::IS_MACOS {
            setup
                .home
                .join(format!("Library/LaunchAgents/{name}.plist"))
        } else {
            setup
                .config_home
                .join(format!("systemd/user/{name}.service"))
        };
        let program = std::env::current_exe()
            .context("cannot tell where whydex is installed")?
            .display()
            .to_string();
        let arguments = [
            vec![program],
            setup.root_arguments(),
            vec!["daemon".into(), "run".into()],
        ]
        .concat();
        let mut environment: Vec<_> = setup
            .environment()
            .into_iter()
            .map(|(name, value)| (name, value.display().to_string()))
            .collect();
        if let Ok(level) = std::env::var(logging::VARIABLE) {
            environment.push((logging::VARIABLE, level));
        }
        Ok(Self {
            file,
            name,
            arguments,
            environment,
        })
    }

    pub fn install(&self) -> Result<()> {
        let mut values = self
            .arguments
            .iter()
            .chain(self.environment.iter().map(|(_, value)| value));
        ensure!(
            !values.any(|value| value.contains(char::is_control)),
            "a service cannot name a path that holds a control character"
        );
        let text = if platform::IS_MACOS {
            self.launchd_agent()
        } else {
            self.systemd_unit()
        };
        let write = || {
            self.file
                .parent()
                .map_or(Ok(()), fs::create_dir_all)
                .and_then(|()| fs::write(&self.file, text))
        };
        write().with_context(|| format!("cannot write {}", self.file.display()))
    }

    /// Returns whether it was installed.
    pub fn uninstall(&self) -> Result<bool> {
        // The link that `systemctl enable` makes would be left dangling.
        let _ = fs::remove_file(
            self.file
                .with_file_name(format!("default.target.wants/{}.service", self.name)),
        );
        match fs::remove_file(&self.file) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(false),
            removed => removed
                .map(|()| true)
                .with_context(|| format!("cannot remove {}", self.file.display())),
        }
    }

    pub fn command_to_enable(&self) -> String {
        if platform::IS_MACOS {
            let file = self.file.display().to_string();
            format!(
                "launchctl bootstrap gui/{} {}",
                platform::user_id(),
                shlex::try_quote(&file).unwrap_or_default()
            )
        } else {
            format!("systemctl --user enable --now {}.service", self.name)
        }
    }

    fn systemd_unit(&self) -> String {
        let quote = |value: &str| {
            format!(
                "\"{}\"",
                value
                    .replace('\\', "\\\\")
                    .replace('"', "\\\"")
                    .replace('%', "%%")
            )
        };
        // Variables are expanded in the arguments, but not in the program's own path.
        let arguments = self.arguments[1..]
            .iter()
            .map(|argument| quote(&argument.replace('$', "$$")));
        let command = std::iter::once(quote(&self.arguments[0]))
            .chain(arguments)
            .collect::<Vec<_>>()
            .join(" ");
        let environment: String = self
            .environment
            .iter()
            .map(|(name, value)| format!("Environment={}\n", quote(&format!("{name}={value}"))))
            .collect();
        format!(
            "[Unit]\nDescription=whydex: search over Claude Code's memory\n\n\
             [Service]\nExecStart={command}\n{environment}Restart=on-failure\nRestartSec=5\n\
             # A bad config or a second daemon is not mended by trying again.\nRestartPreventExitStatus=2\n\n\
             [Install]\nWantedBy=default.target\n"
        )
    }

    fn launchd_agent(&self) -> String {
        let string = |value: &str| {
            format!(
                "<string>{}</string>",
                value
                    .replace('&', "&amp;")
                    .replace('<', "&lt;")
                    .replace('>', "&gt;")
            )
        };
        let arguments: String = self
            .arguments
            .iter()
            .map(|argument| string(argument))
            .collect();
        let environment: String = self
            .environment
            .iter()
            .map(|(name, value)| format!("<key>{name}</key>{}", string(value)))
            .collect();
        format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<plist version=\"1.0\"><dict>\n\
             <key>Label</key>{}\n<key>ProgramArguments</key><array>{arguments}</array>\n\
             <key>EnvironmentVariables</key><dict>{environment}</dict>\n<key>RunAtLoad</key><true/>\n\
             <key>KeepAlive</key><dict><key>Crashed</key><true/></dict>\n</dict></plist>\n",
            string(&self.name)
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn awkward_paths_are_quoted_for_each_service_manager() {
        let service = Service {
            file: PathBuf::new(),
            name: "whydex".into(),
            arguments: vec![
                "/opt/my bin/whydex".into(),
                "--root".into(),
                "/a&b/100%/$x".into(),
            ],
            environment: vec![("HOME", "/h \"q\"".into())],
        };
        assert!(
            service
                .systemd_unit()
                .contains(r#"ExecStart="/opt/my bin/whydex" "--root" "/a&b/100%%/$$x""#)
        );
        assert!(
            service
                .systemd_unit()
                .contains(r#"Environment="HOME=/h \"q\"""#)
        );
        assert!(
            service
                .launchd_agent()
                .contains("<string>--root</string><string>/a&amp;b/100%/$x</string></array>")
        );
    }
}
