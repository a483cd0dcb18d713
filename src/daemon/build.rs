//! Which build of whydex a process is. A client uses only a daemon of its own build.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use whydex_sources::fault;

/// Ordered by version, and then by the time of the build.
///
/// It travels as `0.2.0.<seconds>`, which every build must be able to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub(super) struct Build {
    version: [i64; 3],
    pub built_at: Timestamp,
}

impl Build {
    pub fn current() -> Self {
        let built_at = fault::injected("built-at");
        Self::from(format!(
            "{}.{}.{}.{}",
            env!("CARGO_PKG_VERSION_MAJOR"),
            env!("CARGO_PKG_VERSION_MINOR"),
            env!("CARGO_PKG_VERSION_PATCH"),
            built_at.as_deref().unwrap_or(env!("WHYDEX_BUILT_AT"))
        ))
    }

    pub fn version(self) -> String {
        let [major, minor, patch] = self.version;
        format!("{major}.{minor}.{patch}")
    }
}

impl From<String> for Build {
    fn from(text: String) -> Self {
        let mut numbers = text.split('.').map(|part| part.parse().unwrap_or(0));
        let mut next = || numbers.next().unwrap_or(0);
        Self {
            version: [next(), next(), next()],
            built_at: Timestamp::from_second(next()).unwrap_or_default(),
        }
    }
}

impl From<Build> for String {
    fn from(build: Build) -> Self {
        format!("{}.{}", build.version(), build.built_at.as_second())
    }
}

impl fmt::Display for Build {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} (built {})", self.version(), self.built_at)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_counts_before_the_time_of_the_build() {
        let oldest_first = ["0.1.0.9", "0.1.0.10", "0.1.1.1", "0.10.0.1", "1.0.0.1"];
        let builds = oldest_first.map(|text| Build::from(text.to_owned()));
        assert!(builds.is_sorted_by(|older, newer| older < newer));
        assert_eq!(String::from(builds[1]), "0.1.0.10");
    }
}
