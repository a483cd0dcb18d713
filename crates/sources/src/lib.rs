//! Knows which notes and conversations exist, whose they are, and who may see them.

pub mod agents;
pub mod archive;
mod chats;
mod config;
mod discovery;
pub mod fault;
pub mod platform;
mod privacy;
mod repositories;
pub mod store;

pub use agents::transcript_files;
pub use archive::workplace::{MIXED_SLUG, Workplace};
pub use chats::ChatExport;
pub use config::judge::{JudgeKind, JudgeSettings};
pub use config::settings::memory_forced;
pub use config::setup::{Setup, expand_home};
pub use discovery::disk::{Aspect, Disk, DiskObserver, Scope};
pub use discovery::layout::Layout;
pub use discovery::place::{Place, PlaceRole, Skipped};
pub use discovery::read::{CONTINUED_INDEX_FILE, INDEX_FILE, MAX_NOTE_BYTES, read_note};
pub use discovery::remembered::{change_privacy_records, discover};
pub use discovery::team_writing::record_name;
pub use discovery::walk::{Listing, NoteFile, walk};
pub use privacy::viewer::Viewer;
pub use privacy::{Caution, Evidence, Mark, PrivacyRule, Restriction};
pub use repositories::commit::{Commit, LoggedCommit};
pub use repositories::drives::has_drive;
pub use repositories::history::History;
pub(crate) use repositories::identity::Identity;
pub use repositories::patch::{FilePatch, Hunk, Lines, Patch};
pub use repositories::project::{Project, ProjectKind};
pub use repositories::repository::Repository;
pub use repositories::same_file::{RepositoryFile, path_in_project};
pub use repositories::slug::slug;
pub use repositories::working_tree::WorkingTree;
