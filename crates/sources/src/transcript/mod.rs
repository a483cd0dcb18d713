//! The bytes of a transcript to its turns, with no I/O of its own. Neither client documents its
//! format, and both drift, so whatever is not understood is passed over.

mod choice;
mod claude;
mod codex;
pub(crate) mod files;
mod json;
mod key;
mod lines;
mod markup;
mod reader;
mod recorder;
pub(crate) mod sessions;
#[cfg(test)]
mod tests;
mod tool_output;
mod turn;

pub use key::{scoped_key, unscoped_key};
pub use lines::Lines;
pub use markup::{
    is_from_a_program, is_observers_folder, repeats_a_session, without_codex_context,
};
pub use reader::Reader;
pub use recorder::{Folders, SeenTurn};
pub use turn::{Agent, Extent, Part, PartKind, Turn};
