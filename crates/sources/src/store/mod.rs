//! Our own versioned files, which cannot be rebuilt.

mod data_file;
pub mod kept;
mod projects;

pub use data_file::{Stored, read_data_file, set_aside, write_durably};
pub use projects::ProjectFile;
