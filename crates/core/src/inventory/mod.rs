//! What there is, unranked: the notes, turns and sessions, one of them, the projects.

mod activity;
mod edited;
mod listing;
mod log;
mod projects;
mod reading;
mod related;
mod session;
mod shown;
mod turns;

pub use activity::activity;
pub use listing::{ListOptions, Listed, Order};
pub use log::{Log, LogOptions, Logged};
pub use projects::{ProjectInfo, projects, projects_on_a_server};
pub use reading::{Paging, Reading, read, read_session};
pub use related::{Related, related};
pub use session::SessionInfo;
pub use shown::{Exchange, Shown, show};
pub use turns::{NamedTurns, turns_named};
