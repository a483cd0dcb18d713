//! The one source of the time of day. Durations are measured with `Instant`, which needs no clock.

use anyhow::{Context, Result};
use jiff::Timestamp;

const VARIABLE: &str = "WHYDEX_NOW";

/// The system's clock, or one that stands still so that a run can be repeated.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    fixed: Option<Timestamp>,
}

impl Clock {
    pub const SYSTEM: Self = Self { fixed: None };

    pub fn at(time: Timestamp) -> Self {
        Self { fixed: Some(time) }
    }

    /// Stands at `$WHYDEX_NOW` if that is set.
    pub fn from_environment() -> Result<Self> {
        let Some(value) = std::env::var_os(VARIABLE).filter(|value| !value.is_empty()) else {
            return Ok(Self::SYSTEM);
        };
        let time = value.to_string_lossy().parse().with_context(|| {
            format!("{VARIABLE} must be a time such as 2026-03-01T12:00:00Z, not {value:?}")
        })?;
        Ok(Self::at(time))
    }

    #[expect(clippy::disallowed_methods)]
    pub fn now(self) -> Timestamp {
        self.fixed.unwrap_or_else(Timestamp::now)
    }
}
