//! Whatever is searched and quoted: a note, a section of an instruction file, or a turn.

use std::ops::Range;

use jiff::Timestamp;
use xxhash_rust::xxh3::Xxh3Default;

use super::passage::PassageRole;

const MAX_PROMPT_CHARS_IN_NAME: usize = 80;

#[derive(Clone, Debug, Default)]
pub struct Document {
    /// A note's `name`, first heading or file name, or the start of a turn's prompt.
    pub name: String,
    pub description: Option<String>,
    /// A note's `type`, in lower case.
    pub kind: Option<String>,
    /// Whether it is a decision record, whose context is a reason.
    pub is_record: bool,
    /// A record's, in lower case, such as `accepted`.
    pub status: Option<String>,
    pub modified: Option<Timestamp>,
    /// A `modified` value that is no date, or that can be read as two.
    pub unreadable_date: Option<String>,
    /// The conversation in which a note was written.
    pub session: Option<String>,
    /// Further text that it is found by: a note's other frontmatter, or what a turn replies to.
    pub extra: String,
    pub body: String,
    /// The messages that the body is made of. A file has none.
    pub messages: Vec<Message>,
    /// Where the document, its description and its body start in the file, counted from 1.
    pub line: u32,
    pub description_line: u32,
    pub body_line: u32,
}

/// One thing that a person or an agent said.
#[derive(Clone, Debug)]
pub struct Message {
    pub span: Range<usize>,
    pub role: PassageRole,
}

impl Document {
    /// A document of what was said, which starts on `line` of its transcript.
    pub fn of_messages<'a>(
        messages: impl IntoIterator<Item = (PassageRole, &'a str)>,
        line: u32,
    ) -> Self {
        let mut document = Self {
            line: line.max(1),
            description_line: line,
            body_line: line,
            ..Self::default()
        };
        for (role, text) in messages {
            if !document.messages.is_empty() {
                document.body += "\n\n";
            }
            let span = document.body.len()..document.body.len() + text.len();
            document.messages.push(Message { span, role });
            document.body += text;
            // An open fence in a prompt would make code of the answer.
            if has_open_fence(text) {
                document.body += "\n```";
            }
        }
        let prompt = document.prompt();
        let opening = &prompt[..prompt.floor_char_boundary(16 * MAX_PROMPT_CHARS_IN_NAME)];
        document.name = crate::shorten(&crate::one_line(opening), MAX_PROMPT_CHARS_IN_NAME).into();
        document
    }

    /// The prompt with which the body begins. It is empty for a file.
    pub fn prompt(&self) -> &str {
        match self.messages.first() {
            Some(first) if first.role == PassageRole::Prompt => &self.body[first.span.clone()],
            _ => "",
        }
    }

    /// The rest of the body, which for a file is all of it.
    pub fn after_prompt(&self) -> &str {
        &self.body[self.prompt().len()..]
    }

    /// What an agent said between tools, which ends a turn's body.
    pub fn narration(&self) -> &str {
        let first = self
            .messages
            .iter()
            .find(|it| it.role == PassageRole::Narration);
        first.map_or("", |it| &self.body[it.span.start..])
    }

    /// The texts that say what it is about. They are indexed apart from the rest, so that a long
    /// paste in a prompt does not dilute the answer.
    pub fn head(&self) -> [&str; 2] {
        match self.prompt() {
            "" => [&self.name, self.description.as_deref().unwrap_or_default()],
            prompt => [prompt, ""],
        }
    }

    /// The line on which `part` starts, if it is a slice of the body, and else the body's first.
    pub fn line_of(&self, part: &str) -> u32 {
        let first_byte = part.as_bytes().first();
        let offset = first_byte.and_then(|byte| self.body.as_bytes().element_offset(byte));
        self.line_at(offset.unwrap_or(0))
    }

    /// The line of the file that holds this offset in the body.
    pub fn line_at(&self, offset: usize) -> u32 {
        self.body_line + crate::count_newlines(&self.body[..self.body.floor_char_boundary(offset)])
    }

    /// Equal for documents that say the same thing in the same words, wherever and whenever saved.
    pub fn identity(&self) -> u64 {
        let mut hasher = Xxh3Default::new();
        for field in [
            &self.name,
            self.description.as_deref().unwrap_or_default(),
            &self.body,
        ] {
            hasher.update(field.as_bytes());
            hasher.update(&[0]);
        }
        hasher.digest()
    }
}

fn has_open_fence(text: &str) -> bool {
    let is_fence = |line: &&str| line.trim_start().starts_with("```");
    text.contains("```") && text.lines().filter(is_fence).count() % 2 == 1
}
