//! The kinds of file that notes come from, and what follows from each kind.

use serde::{Deserialize, Serialize};

/// What kind of file a note comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    Memory,
    MemoryIndex,
    Agent,
    Instructions,
    /// A turn in the archive, which has no file of its own.
    Conversation,
    /// A decision record in a repository.
    Adr,
    /// A commit's message, which has no file either.
    Commit,
    /// A note that has become a user rule, and is kept in the data folder for its reason.
    Promoted,
}

impl Source {
    pub const ALL: [Self; 8] = [
        Self::Memory,
        Self::MemoryIndex,
        Self::Agent,
        Self::Instructions,
        Self::Conversation,
        Self::Adr,
        Self::Commit,
        Self::Promoted,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Memory => "memory",
            Self::MemoryIndex => "memory-index",
            Self::Agent => "agent",
            Self::Instructions => "instructions",
            Self::Conversation => "conversation",
            Self::Adr => "adr",
            Self::Commit => "commit",
            Self::Promoted => "promoted",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|source| source.name().eq_ignore_ascii_case(name))
    }

    pub fn has_files(self) -> bool {
        !matches!(self, Self::Conversation | Self::Commit)
    }

    /// Whether a repository's team wrote it for each other, and not for an agent. It is searched
    /// beside the notes, by words alone, and is never compared, audited or changed.
    pub fn is_team_writing(self) -> bool {
        matches!(self, Self::Adr | Self::Commit)
    }

    pub fn steers_agents(self) -> bool {
        !self.is_team_writing() && self != Self::Promoted
    }

    /// Whether a file is searched section by section.
    pub fn has_sections(self) -> bool {
        matches!(self, Self::MemoryIndex | Self::Instructions)
    }

    /// Whether the file is compared with others as one rule.
    pub fn holds_one_subject(self) -> bool {
        matches!(self, Self::Memory | Self::Agent)
    }

    /// Whether it is a topic file in a memory folder. Only such a file belongs in a MEMORY.md, counts
    /// as a note in totals, and can be taken away by `forget`, `merge` and `promote`.
    pub fn is_memory_note(self) -> bool {
        matches!(self, Self::Memory | Self::Agent)
    }
}
