//! Tells a rewind in a transcript from which the agent removes the turns that are taken back.

use serde::{Deserialize, Serialize};

use super::NewsSink;

#[derive(Default, Serialize, Deserialize)]
struct CursorWithKeys {
    inner: Option<String>,
    /// Those of the session's own turns, in order. What a fork has copied stands in its parent.
    keys: Vec<String>,
}

/// `read` must give the turns of one session, from any of them to the last. Those that an earlier
/// reading gave in that stretch, and this one does not, are rewound.
pub(super) fn with_rewinds(
    cursor: Option<&str>,
    sink: NewsSink<'_>,
    read: impl FnOnce(Option<&str>, NewsSink<'_>),
) {
    let saved = cursor.and_then(|json| serde_json::from_str(json).ok());
    let mut cursor: CursorWithKeys = saved.unwrap_or_default();
    let (mut stretch_start, mut given) = (None, Vec::new());
    read(cursor.inner.take().as_deref(), &mut |mut news| {
        for seen in &news.turns {
            let is_previous = |key: &String| Some(key) == seen.turn.previous.as_ref();
            let previous = || cursor.keys.iter().rposition(is_previous);
            stretch_start.get_or_insert_with(|| previous().map_or(0, |at| at + 1));
            if !seen.is_inherited {
                given.push(seen.turn.key.clone());
                if !cursor.keys.contains(&seen.turn.key) {
                    cursor.keys.push(seen.turn.key.clone());
                }
            }
        }
        let is_whole = news.is_complete && news.problem.is_none() && news.drift.is_none();
        if let Some(start) = stretch_start.filter(|_| is_whole) {
            let removed = cursor.keys.extract_if(start.., |key| !given.contains(key));
            news.rewound.extend(removed);
        }
        cursor.inner = news.cursor.take();
        news.cursor = serde_json::to_string(&cursor).ok();
        sink(news)
    });
}
