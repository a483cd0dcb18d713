//! Commands for people to paste, as their shell takes them.

use std::borrow::Cow;

/// PowerShell takes each of these for a single quote.
const SINGLE_QUOTES: [char; 5] = ['\'', '‘', '’', '‚', '‛'];

#[derive(Clone, Copy)]
pub enum Shell {
    Posix,
    PowerShell,
}

impl Shell {
    pub const NATIVE: Self = if cfg!(windows) {
        Self::PowerShell
    } else {
        Self::Posix
    };

    /// One argument. No argument can hold a NUL, so a word that does becomes an empty one.
    pub fn quote(self, word: &str) -> Cow<'_, str> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
        match self {
            _ if word.is_empty() || word.contains('\0') => "''".into(),
            Self::Posix => shlex::try_quote(word).unwrap_or_default(),
            Self::PowerShell if word.chars().all(is_plain) => word.into(),
            Self::PowerShell => {
                let mut quoted = String::from("'");
                for c in word.chars() {
                    quoted.push(c);
                    if SINGLE_QUOTES.contains(&c) {
                        quoted.push(c);
                    }
                }
                quoted.push('\'');
                quoted.into()
            }
        }
    }

    /// A program and its arguments.
    pub fn command<'a>(self, words: impl IntoIterator<Item = &'a str>) -> String {
        let quoted: Vec<_> = words.into_iter().map(|word| self.quote(word)).collect();
        let line = quoted.join(" ");
        match self {
            // PowerShell would take a quoted program for a text to print.
            Self::PowerShell if line.starts_with('\'') => format!("& {line}"),
            _ => line,
        }
    }

    /// Runs `command` in `folder`, and not at all if that is gone.
    pub fn in_folder(self, folder: &str, command: &str) -> String {
        let folder = self.quote(folder);
        match self {
            Self::Posix => format!("cd {folder} && {command}"),
            // The PowerShell that comes with Windows has no `&&`.
            Self::PowerShell => format!("cd -LiteralPath {folder}; if ($?) {{ {command} }}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_posix_shell_gets_each_word_back() {
        let words = ["/opt/my bin/whydex", "it's", "$(x);", "", "@agent/a"];
        assert_eq!(shlex::split(&Shell::Posix.command(words)).unwrap(), words);
    }

    #[test]
    fn powershell_is_given_literal_strings() {
        let shell = Shell::PowerShell;
        assert_eq!(
            shell.command(["whydex", "--lift", "@agent/a", "it's ’$x’"]),
            "whydex --lift '@agent/a' 'it''s ’’$x’’'"
        );
        assert_eq!(
            shell.in_folder(r"C:\a[1]", &shell.command([r"C:\my bin\w.exe", "x"])),
            r"cd -LiteralPath 'C:\a[1]'; if ($?) { & 'C:\my bin\w.exe' x }"
        );
    }
}
