//! Where notes are: roots, settings, slugs, real paths, exclusions and the parallel walk.

mod config;
mod data_file;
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

pub use data_file::{Stored, read_data_file, set_aside, write_durably};
pub use discover::discover;
pub use disk::{Aspect, Disk, Observer, Scope};
pub use layout::{Layout, Place, Project, ProjectKind, Role, Skipped};
pub use read::{INDEX_FILE, MAX_NOTE_BYTES, read_bytes, read_note};
pub use repository::{Repository, transcript_folder};
pub use settings::memory_forced;
pub use setup::Setup;
pub use slug::slug;
pub use walk::{Listing, NoteFile, walk};
