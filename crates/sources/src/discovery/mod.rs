//! Finds the folders of notes and conversations, and gives each to a project.

pub(crate) mod assemble;
pub(crate) mod discover;
pub(crate) mod disk;
pub(crate) mod findings;
pub(crate) mod imports;
pub(crate) mod layout;
pub(crate) mod memo;
pub(crate) mod owners;
pub(crate) mod place;
pub(crate) mod read;
pub(crate) mod remembered;
pub(crate) mod sealed;
pub(crate) mod surveyor;
pub(crate) mod turn_owners;
pub(crate) mod walk;
