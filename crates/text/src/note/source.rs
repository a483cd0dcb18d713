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
}

// The four questions below have the same answers today. Each lists every source, so that whoever
// adds one has to answer all four.
impl Source {
    pub const ALL: [Self; 5] = [
        Self::Memory,
        Self::MemoryIndex,
        Self::Agent,
        Self::Instructions,
        Self::Conversation,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Memory => "memory",
            Self::MemoryIndex => "memory-index",
            Self::Agent => "agent",
            Self::Instructions => "instructions",
            Self::Conversation => "conversation",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|source| source.name().eq_ignore_ascii_case(name))
    }

    /// Whether a file is searched section by section.
    pub fn has_sections(self) -> bool {
        matches!(self, Self::MemoryIndex | Self::Instructions)
    }

    /// Whether the file is searched and compared as one note, and not section by section.
    pub fn holds_one_subject(self) -> bool {
        match self {
            Self::Memory | Self::Agent => true,
            Self::MemoryIndex | Self::Instructions | Self::Conversation => false,
        }
    }

    /// Whether `forget`, `merge` and `promote` may take the whole file away.
    pub fn can_be_removed(self) -> bool {
        match self {
            Self::Memory | Self::Agent => true,
            Self::MemoryIndex | Self::Instructions | Self::Conversation => false,
        }
    }

    /// Whether Claude learns of the file through an entry in MEMORY.md or a link in another note.
    pub fn belongs_in_index(self) -> bool {
        match self {
            Self::Memory | Self::Agent => true,
            Self::MemoryIndex | Self::Instructions | Self::Conversation => false,
        }
    }

    /// Whether totals and listings call the file a note.
    pub fn counts_as_note(self) -> bool {
        match self {
            Self::Memory | Self::Agent => true,
            Self::MemoryIndex | Self::Instructions | Self::Conversation => false,
        }
    }
}
