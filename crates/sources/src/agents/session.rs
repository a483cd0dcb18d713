//! What is known of a session besides its turns.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Session {
    #[serde(rename = "session")]
    pub id: String,
    /// It is masked.
    pub title: Option<String>,
    pub branch: Option<String>,
    /// The session that it was forked from.
    pub parent: Option<String>,
}

/// Who gave a title. A later variant wins over an earlier one.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum TitleSource {
    #[default]
    Summary,
    Model,
    Person,
}
