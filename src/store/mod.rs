//! Our own versioned files, which cannot be rebuilt.

mod data_file;
pub mod kept;

pub use data_file::{Stored, read_data_file, set_aside, write_durably};
