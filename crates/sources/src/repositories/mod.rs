//! Which folder and which repository a project is.

pub(crate) mod checkouts;
pub(crate) mod commit;
pub(crate) mod drives;
pub(crate) mod git;
pub(crate) mod history;
pub(crate) mod identity;
pub(crate) mod patch;
pub(crate) mod project;
pub(crate) mod repository;
pub(crate) mod resolver;
mod runner;
pub(crate) mod same_file;
pub(crate) mod slug;
pub(crate) mod tracked;
pub(crate) mod working_tree;
