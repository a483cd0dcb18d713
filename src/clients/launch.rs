//! The hook's command, in the form in which each client runs it on each system.

use serde_json::Value;

use whydex_sources::platform::Shell;

#[derive(Clone, Copy)]
pub enum Launch {
    Through(Shell),
    /// The client starts the program by itself.
    Direct,
}

impl Launch {
    /// Makes an entry of hooks.json run `program hook`.
    pub fn point_hook_at(self, program: &str, hook: &mut Value) {
        let is_plain = |c: char| c.is_alphanumeric() || r":\._-".contains(c);
        match self {
            // A bare path also runs in cmd.exe, which a client may fall back to.
            Self::Through(Shell::PowerShell) if program.chars().all(is_plain) => {
                hook["command"] = format!("{program} hook").into();
            }
            Self::Through(shell) => hook["command"] = shell.command([program, "hook"]).into(),
            Self::Direct => {
                hook["command"] = program.into();
                hook["args"] = ["hook"].into();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn hook(launch: Launch, program: &str) -> Value {
        let mut hook = json!({ "command": "whydex hook" });
        launch.point_hook_at(program, &mut hook);
        hook
    }

    #[test]
    fn an_awkward_path_stays_one_word() {
        let posix = hook(Launch::Through(Shell::Posix), "/o'k $x/whydex");
        assert_eq!(
            shlex::split(posix["command"].as_str().unwrap()).unwrap(),
            ["/o'k $x/whydex", "hook"]
        );
        let powershell = Launch::Through(Shell::PowerShell);
        assert_eq!(
            hook(powershell, r"C:\o'k $x\whydex.exe")["command"],
            r"& 'C:\o''k $x\whydex.exe' hook"
        );
        assert_eq!(
            hook(powershell, r"C:\bin\whydex.exe")["command"],
            r"C:\bin\whydex.exe hook"
        );
        assert_eq!(
            hook(Launch::Direct, r"C:\my bin\whydex.exe"),
            json!({ "command": r"C:\my bin\whydex.exe", "args": ["hook"] })
        );
    }
}
