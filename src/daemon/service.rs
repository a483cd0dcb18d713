//! What starts the daemon at login: a systemd user unit, a launchd agent, or a script in the
//! Startup folder of Windows.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::logging;
use whydex_sources::Setup;
use whydex_sources::platform::{self, Launcher, Shell};

pub struct LoginService {
    pub file: PathBuf,
    name: String,
    program: String,
    /// The `--root` options.
    roots: Vec<String>,
    environment: Vec<(&'static str, String)>,
}

impl LoginService {
    pub fn of(setup: &Setup) -> Result<Self> {
        let is_default = setup.roots.is_empty() && setup.claude_dir == setup.home.join(".claude");
        let name = if is_default {
            "whydex".to_owned()
        } else {
            format!("whydex-{}", setup.instance())
        };
        let file = match Launcher::NATIVE {
            Launcher::Systemd => setup
                .config_home
                .join(format!("systemd/user/{name}.service")),
            Launcher::Launchd => setup
                .home
                .join(format!("Library/LaunchAgents/{name}.plist")),
            Launcher::StartupFolder => setup
                .config_home
                .join(r"Microsoft\Windows\Start Menu\Programs\Startup")
                .join(format!("{name}.cmd")),
        };
        let program = std::env::current_exe().context("cannot tell where whydex is installed")?;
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
            program: program.display().to_string(),
            roots: setup.root_arguments(),
            environment,
        })
    }

    pub fn install(&self) -> Result<()> {
        let variables = self.environment.iter().map(|(_, value)| value);
        let mut values = variables.chain(&self.roots).chain([&self.program]);
        ensure!(
            !values.any(|value| value.contains(char::is_control)),
            "a service cannot name a path that holds a control character"
        );
        let text = match Launcher::NATIVE {
            Launcher::Systemd => self.systemd_unit(),
            Launcher::Launchd => self.launchd_agent(),
            Launcher::StartupFolder => self.startup_script(),
        };
        create_folder_of(&self.file)
            .and_then(|()| fs::write(&self.file, text))
            .with_context(|| format!("cannot write {}", self.file.display()))
    }

    /// Has it start at the next login, as `systemctl --user enable` would, but with no need of a
    /// running session. The other systems start whatever is installed.
    pub fn enable(&self) -> Result<()> {
        if self.is_enabled() || Launcher::NATIVE != Launcher::Systemd {
            return Ok(());
        }
        let link = self.systemd_link();
        let _ = fs::remove_file(&link);
        create_folder_of(&link)
            .and_then(|()| platform::symlink(&self.file, &link))
            .with_context(|| format!("cannot create {}", link.display()))
    }

    pub fn is_enabled(&self) -> bool {
        self.file.exists()
            && (Launcher::NATIVE != Launcher::Systemd || self.systemd_link().exists())
    }

    /// Whether the installed file starts this whydex, and not one that has since been moved.
    pub fn runs_this_program(&self) -> bool {
        let command = match Launcher::NATIVE {
            Launcher::Systemd => self.systemd_command(),
            Launcher::Launchd => self.launchd_arguments(),
            Launcher::StartupFolder => self.startup_command(),
        };
        fs::read_to_string(&self.file).is_ok_and(|text| text.contains(&command))
    }

    fn systemd_link(&self) -> PathBuf {
        let link = format!("default.target.wants/{}.service", self.name);
        self.file.with_file_name(link)
    }

    /// Returns whether it was installed.
    pub fn uninstall(&self) -> Result<bool> {
        self.unload();
        match fs::remove_file(&self.file) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(false),
            removed => removed
                .map(|()| true)
                .with_context(|| format!("cannot remove {}", self.file.display())),
        }
    }

    /// Takes back what enabling did. That may never have happened, so failing is no error.
    fn unload(&self) {
        match Launcher::NATIVE {
            // The link that `systemctl enable` makes would be left dangling.
            Launcher::Systemd => {
                let _ = fs::remove_file(self.systemd_link());
            }
            // launchd keeps a job until logout, and would refuse the next `bootstrap`.
            Launcher::Launchd if self.file.exists() => {
                let job = format!("{}/{}", launchd_domain(), self.name);
                let _ = Command::new("launchctl").args(["bootout", &job]).output();
            }
            Launcher::Launchd | Launcher::StartupFolder => {}
        }
    }

    pub fn command_to_enable(&self) -> String {
        let file = self.file.display().to_string();
        match Launcher::NATIVE {
            Launcher::Systemd => format!("systemctl --user enable --now {}.service", self.name),
            Launcher::Launchd => {
                Shell::NATIVE.command(["launchctl", "bootstrap", &launchd_domain(), &file])
            }
            Launcher::StartupFolder => Shell::NATIVE.command([&*file]),
        }
    }

    /// The words that follow the program.
    fn words_to<'a>(&'a self, action: &'a str) -> impl Iterator<Item = &'a str> {
        let roots = self.roots.iter().map(String::as_str);
        roots.chain(["daemon", action])
    }

    fn startup_command(&self) -> String {
        let mut command = format!("\"{}\"", batch_escaped(&self.program));
        for word in self.words_to("start") {
            // The backslash that ends a drive's own path would escape the quote.
            let end = if word.ends_with('\\') { "\\" } else { "" };
            command.push_str(&format!(" \"{}{end}\"", batch_escaped(word)));
        }
        command
    }

    /// Nothing supervises a script, so it starts the daemon in the background and ends.
    fn startup_script(&self) -> String {
        let mut lines = vec![
            "@echo off".to_owned(),
            "setlocal DisableDelayedExpansion".to_owned(),
            "rem The lines below are in UTF-8.".to_owned(),
            "chcp 65001 >nul".to_owned(),
        ];
        for (name, value) in &self.environment {
            lines.push(format!("set \"{name}={}\"", batch_escaped(value)));
        }
        lines.push(self.startup_command());
        lines.join("\r\n") + "\r\n"
    }

    fn systemd_command(&self) -> String {
        let mut command = systemd_quoted(&self.program);
        // Variables are expanded in the arguments, but not in the program's own path.
        for word in self.words_to("run") {
            command.push_str(&format!(" {}", systemd_quoted(&word.replace('$', "$$"))));
        }
        command
    }

    fn systemd_unit(&self) -> String {
        let command = self.systemd_command();
        let environment: String = self
            .environment
            .iter()
            .map(|(name, value)| systemd_quoted(&format!("{name}={value}")))
            .map(|assignment| format!("Environment={assignment}\n"))
            .collect();
        format!(
            "[Unit]\nDescription=whydex: search over Claude Code's memory\n\n\
             [Service]\nExecStart={command}\n{environment}Restart=on-failure\nRestartSec=5\n\
             # A bad config or a second daemon is not mended by trying again.\nRestartPreventExitStatus=2\n\n\
             [Install]\nWantedBy=default.target\n"
        )
    }

    fn launchd_arguments(&self) -> String {
        std::iter::once(&*self.program)
            .chain(self.words_to("run"))
            .map(plist_string)
            .collect()
    }

    fn launchd_agent(&self) -> String {
        let arguments = self.launchd_arguments();
        let environment: String = self
            .environment
            .iter()
            .map(|(name, value)| format!("<key>{name}</key>{}", plist_string(value)))
            .collect();
        // Without a process type, launchd throttles the job, and queries would wait for it.
        format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<plist version=\"1.0\"><dict>\n\
             <key>Label</key>{}\n<key>ProgramArguments</key><array>{arguments}</array>\n\
             <key>EnvironmentVariables</key><dict>{environment}</dict>\n<key>RunAtLoad</key><true/>\n\
             <key>ProcessType</key><string>Interactive</string>\n\
             <key>KeepAlive</key><dict><key>Crashed</key><true/></dict>\n</dict></plist>\n",
            plist_string(&self.name)
        )
    }
}

fn create_folder_of(file: &Path) -> std::io::Result<()> {
    file.parent().map_or(Ok(()), fs::create_dir_all)
}

fn batch_escaped(value: &str) -> String {
    value.replace('%', "%%")
}

fn systemd_quoted(value: &str) -> String {
    let escaped = value.replace('\\', "\\\\").replace('"', "\\\"");
    format!("\"{}\"", escaped.replace('%', "%%"))
}

fn plist_string(value: &str) -> String {
    let escaped = value
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;");
    format!("<string>{escaped}</string>")
}

/// The jobs of this user's login session.
fn launchd_domain() -> String {
    format!("gui/{}", platform::user_id().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn awkward_paths_are_quoted_for_each_service_manager() {
        let service = LoginService {
            file: PathBuf::new(),
            name: "whydex".into(),
            program: "/opt/my bin/whydex".into(),
            roots: vec!["--root".into(), "/a&b/100%/$x".into()],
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
                .contains("<string>--root</string><string>/a&amp;b/100%/$x</string><string>daemon")
        );
        let command = r#""/opt/my bin/whydex" "--root" "/a&b/100%%/$x" "daemon" "start""#;
        assert!(service.startup_script().contains(command));
    }
}
