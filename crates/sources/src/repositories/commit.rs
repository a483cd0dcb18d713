//! A commit's message, and whether it explains anything.

use std::sync::LazyLock;

use jiff::Timestamp;
use regex::Regex;
use serde::{Deserialize, Serialize};

use whydex_text::{Document, mask_secrets, one_line, shorten};

const MAX_SUBJECT_CHARS: usize = 300;
const MAX_BODY_CHARS: usize = 16_000;

/// It fits a name or a mailbox.
static BOT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)\b((ro)?bot|dependabot|renovate|github[ -]actions)\b").expect("it is valid")
});

/// A squash leaves trailers in the middle of a message too, where git does not look for them.
static TRAILER: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"([a-z-]+-by|cc|git-svn-id): .*",
        r"([a-z]+(-[a-z]+)+|link|bug|issue|refs?|fixes|closes): \S+",
        r"(fix|clos|resolv|ref)[a-z]*:? ([a-z/-]*[#-][0-9]+[, .]*)+",
        r#"fixes: [0-9a-f]+ \(".*"#,
        r"\(cherry picked from commit .*",
        r"(🤖 )?generated with \[?claude code.*",
        r"-{3,}",
    ];
    Regex::new(&format!(r"(?imR)^({})[ \t]*$\r?\n?", forms.join("|"))).expect("it is valid")
});

/// A commit as git gives it. Its text can be had only masked.
pub struct LoggedCommit {
    pub hash: String,
    is_merge: bool,
    author: String,
    email: String,
    time: Timestamp,
    message: String,
}

/// Masked, and without its trailers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Commit {
    pub hash: String,
    pub author: String,
    /// When its author wrote it, which a rebase keeps.
    pub time: Timestamp,
    pub subject: String,
    pub body: String,
}

impl LoggedCommit {
    /// `rev-list` prints this below the line `commit HASH`. Git cuts a message at its first NUL.
    pub(super) const FORMAT: &str = "--format=%x00%P%x00%an%x00%ae%x00%at%x00%B%x00";

    pub(super) fn all_in(printed: &str) -> Vec<Self> {
        let fields = Vec::from_iter(printed.split('\0'));
        let parse = |[header, parents, author, email, time, message]: &[&str; 6]| {
            Some(Self {
                hash: header.trim().strip_prefix("commit ")?.to_owned(),
                is_merge: parents.contains(' '),
                author: author.to_string(),
                email: email.to_string(),
                time: Timestamp::from_second(time.parse().unwrap_or(0)).unwrap_or_default(),
                message: message.replace("\r\n", "\n"),
            })
        };
        fields.as_chunks().0.iter().filter_map(parse).collect()
    }

    /// Whether a person said more than a subject, in a commit that is no merge.
    pub fn explains_itself(&self) -> bool {
        let mailbox = self.email.split('@').next().unwrap_or_default();
        !self.is_merge
            && !BOT.is_match(&self.author)
            && !BOT.is_match(mailbox)
            && !subject_and_body(&self.message).1.is_empty()
    }

    pub fn masked(&self) -> Commit {
        let message = mask_secrets(&self.message);
        let (subject, body) = subject_and_body(&message);
        Commit {
            hash: self.hash.clone(),
            author: shorten(&mask_secrets(&self.author), MAX_SUBJECT_CHARS).into_owned(),
            time: self.time,
            subject: shorten(&one_line(subject), MAX_SUBJECT_CHARS).into_owned(),
            body: shorten(&body, MAX_BODY_CHARS).into_owned(),
        }
    }
}

fn subject_and_body(message: &str) -> (&str, String) {
    let (subject, rest) = message.split_once('\n').unwrap_or((message, ""));
    (subject, TRAILER.replace_all(rest, "").trim().to_owned())
}

impl Commit {
    pub fn document(&self) -> Document {
        Document {
            name: self.subject.clone(),
            modified: Some(self.time),
            body: self.body.clone(),
            line: 1,
            description_line: 1,
            body_line: 1,
            ..Document::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trailers_are_no_body_and_labelled_prose_is() {
        let trailers = "Signed-off-by: A B <a@b.test>\nco-authored-by: C <c@d.test>\n---------\n\
                        Change-Id: I12ab\nFixes #12, #13.\nRefs: SHOP-7\nCloses acme/shop#4\n\
                        Fixes: 54a4f0239f2e (\"Add a queue\")\n(cherry picked from commit 12ab)\n\
                        🤖 Generated with [Claude Code](https://claude.com/claude-code)\n";
        assert_eq!(subject_and_body(&format!("Fix\n\n{trailers}")).1, "");
        for prose in [
            "Reason: latency",
            "Trade-off: it is slower.",
            "Fixes #12 by retrying.",
            "BREAKING-CHANGE: the flag is gone",
        ] {
            let message = format!("Fix\n\n{prose}\n{trailers}");
            assert_eq!(subject_and_body(&message).1, prose);
        }
    }
}
