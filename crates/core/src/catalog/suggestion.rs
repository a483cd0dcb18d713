//! What can be done about a group or a finding, as a value that every front end shares.

use serde::{Deserialize, Serialize};

use whydex_sources::platform::Shell;

/// Notes are named by id. Of several, the first gives the result its name and its opening text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Suggestion {
    Forget {
        notes: Vec<String>,
    },
    Merge {
        notes: Vec<String>,
    },
    Promote {
        notes: Vec<String>,
    },
    /// Mend what one check of the audit finds in one project.
    Fix {
        check: String,
        project_id: String,
    },
    /// Leave it as it is, and do not report it again until its text changes.
    Keep {
        key: String,
    },
}

impl Suggestion {
    /// The ids of the notes that it changes.
    pub fn notes(&self) -> &[String] {
        match self {
            Self::Forget { notes } | Self::Merge { notes } | Self::Promote { notes } => notes,
            Self::Fix { .. } | Self::Keep { .. } => &[],
        }
    }

    /// The command that carries it out, quoted for a shell.
    pub fn command(&self) -> String {
        let quoted = |word: &String| Shell::NATIVE.quote(word).into_owned();
        let listed = |notes: &[String]| notes.iter().map(quoted).collect::<Vec<_>>().join(" ");
        match self {
            Self::Forget { notes } => format!("whydex forget {}", listed(notes)),
            Self::Merge { notes } => format!("whydex merge {}", listed(notes)),
            Self::Promote { notes } => format!("whydex promote {}", listed(notes)),
            Self::Fix { check, project_id } => {
                // A slug starts with a hyphen, and would be taken for a flag if it stood alone.
                let separator = if project_id.starts_with('-') {
                    '='
                } else {
                    ' '
                };
                format!(
                    "whydex audit --fix --check {} --project{separator}{}",
                    quoted(check),
                    quoted(project_id)
                )
            }
            Self::Keep { key } => format!("whydex keep {}", quoted(key)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_survives_a_shell() {
        let fix = Suggestion::Fix {
            check: "unlisted".into(),
            project_id: "-home-a b;$(c)".into(),
        };
        let words = shlex::split(&fix.command()).unwrap();
        assert_eq!(words[..3], ["whydex", "audit", "--fix"]);
        assert_eq!(words[5], "--project=-home-a b;$(c)");
    }
}
