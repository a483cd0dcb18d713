//! Bytes to a note, with no I/O. Any input gives a note; what was wrong with it is `audit`'s to
//! say.

mod deadline;
mod decisions;
mod entries;
mod expiry;
mod fields;
mod frontmatter;
mod labels;
mod links;
pub mod load_limit;
mod markdown;
mod quoting;
mod record;
mod sections;
mod source;
mod targets;
mod yaml;

pub use expiry::Expiry;
pub use frontmatter::Frontmatter;
pub use labels::Part;
pub use links::{Link, LinkKind, link_key, links};
pub use markdown::{Block, BlockKind, blocks, prose_lines, typed_blocks, without_marker};
pub use quoting::quotings;
pub use source::Source;
pub use targets::Targets;

#[cfg(test)]
mod tests;
