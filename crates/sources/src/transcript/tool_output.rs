//! Knows a line of Claude Code that holds only a tool's output, without parsing it.
//!
//! Such lines are nearly all of a transcript. Within a JSON string every quote is escaped, so a
//! pattern with a bare quote inside it can only match the structure. A line that is in any doubt
//! is left to the parser.

use std::sync::LazyLock;

use memchr::memmem::Finder;

pub(super) const REJECTION: &str = "The user doesn't want to proceed";
/// The type of the first block is this near the start of its line.
const OPENING_BYTES: usize = 2048;

struct Marks {
    result: Finder<'static>,
    user: Finder<'static>,
    /// The client's own copy of the result, which follows the message.
    copy: Finder<'static>,
    /// Words of the person's, beside the result or in place of it.
    words: [Finder<'static>; 2],
    /// A second record, after a whole one or after half of one.
    another_record: [Finder<'static>; 2],
}

static MARKS: LazyLock<Marks> = LazyLock::new(|| Marks {
    result: Finder::new(r#""type":"tool_result""#),
    user: Finder::new(r#""role":"user""#),
    copy: Finder::new(r#","toolUseResult":"#),
    words: [r#""type":"text""#, REJECTION].map(Finder::new),
    another_record: [r#"}{""#, r#"{"parentUuid":"#].map(Finder::new),
});

pub(super) fn is_only_tool_output(line: &[u8]) -> bool {
    let marks = &*MARKS;
    let holds_any = |marks: &[Finder<'_>], bytes| marks.iter().any(|it| it.find(bytes).is_some());
    let opening = &line[..line.len().min(OPENING_BYTES)];
    // A tool's input may hold a result too, but is never the user's.
    let (Some(result), Some(_)) = (marks.result.find(opening), marks.user.find(opening)) else {
        return false;
    };
    let copy = marks.copy.find(&line[result..]);
    let message = &line[..copy.map_or(line.len(), |length| result + length)];
    !holds_any(&marks.words, message) && !holds_any(&marks.another_record, &line[1..])
}
