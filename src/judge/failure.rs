//! Why a judge gave no reply.

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Cause {
    #[error("is missing")]
    Missing,
    #[error("is too slow")]
    Slow,
    #[error("refused")]
    Refused,
    #[error("is rate-limited")]
    RateLimited,
    #[error("failed")]
    Failed,
}

impl Cause {
    /// A program's exit code tells nothing, so this goes by its words. An HTTP status is one such.
    pub fn told_by(complaint: &str) -> Self {
        let words =
            format!(" {} ", complaint.to_lowercase()).replace(|c: char| !c.is_alphanumeric(), " ");
        let says = |phrases: &[&str]| phrases.iter().any(|it| words.contains(&format!(" {it} ")));
        if says(&["429", "rate limit", "usage limit", "hit your limit"]) {
            Self::RateLimited
        } else if says(&["401", "403", "not logged in", "login", "invalid api key"]) {
            Self::Refused
        } else {
            Self::Failed
        }
    }

    pub fn because(self, detail: impl ToString) -> Failure {
        Failure {
            cause: self,
            detail: detail.to_string(),
        }
    }
}

pub struct Failure {
    pub cause: Cause,
    /// It may quote the judge, and is not yet fit to show.
    pub detail: String,
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        let detail = format!("{error:#}");
        Cause::told_by(&detail).because(detail)
    }
}
