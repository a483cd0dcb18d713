//! Words that carry a sentence and say nothing of its subject. They are indexed like any other,
//! and count for next to nothing in a query that has more to go on.

use std::sync::LazyLock;

use foldhash::HashSet;

pub fn is_stop_word(token: &str) -> bool {
    static SET: LazyLock<HashSet<&str>> =
        LazyLock::new(|| super::lexicon::list("stop").into_iter().collect());
    SET.contains(token)
}
