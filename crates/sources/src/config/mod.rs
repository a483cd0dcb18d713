//! What the user and the clients have set: whydex's config, its folders, and Claude Code's settings.

pub(crate) mod file;
pub(crate) mod judge;
pub(crate) mod patterns;
pub(crate) mod roots;
pub(crate) mod settings;
pub(crate) mod setup;
