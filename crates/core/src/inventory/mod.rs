//! What there is, unranked: the notes and turns, one of them, the projects.

mod listing;
mod projects;
mod shown;
mod turns;

pub use listing::{ListOptions, Listed, Order};
pub use projects::{ProjectInfo, projects};
pub use shown::{Shown, show};
pub use turns::{NamedTurns, turns_named};
