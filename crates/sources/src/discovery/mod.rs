//! Finds the folders of notes and conversations, and gives each to a project.

mod agent_memory;
mod assemble;
mod discover;
pub(crate) mod disk;
pub(crate) mod draft;
mod find_places;
mod further_folders;
pub(crate) mod imports;
pub(crate) mod layout;
mod loaded;
pub(crate) mod memo;
mod mirrored;
pub(crate) mod place;
pub(crate) mod read;
pub(crate) mod remembered;
mod restricted;
mod root_guard;
mod survey;
pub(crate) mod team_writing;
mod turn_owners;
pub(crate) mod walk;

pub(crate) use discover::Discovery;
