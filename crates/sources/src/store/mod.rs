//! Our own versioned files, which cannot be rebuilt.

mod data_file;
pub mod kept;

pub(crate) use data_file::SharedFile;
pub use data_file::{Stored, read_data_file, set_aside, write_durably};
