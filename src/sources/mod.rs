//! Where notes are: roots, settings, slugs, real paths, exclusions and the parallel walk.

mod config;
mod discover;
mod disk;
mod layout;
mod places;
mod read;
mod remembered;
mod repository;
mod roots;
mod settings;
mod setup;
mod slug;
mod walk;

pub use discover::discover;
pub use disk::{Aspect, Disk, Observer, Scope};
pub use layout::{Layout, Place, Project, ProjectKind, Role, Skipped};
pub use read::{INDEX_FILE, MAX_NOTE_BYTES, read_note};
pub use repository::{Repository, transcript_folder};
pub use settings::memory_forced;
pub use setup::Setup;
pub use slug::slug;
pub use walk::{Listing, NoteFile, walk};
