//! Makes markup of hostile text. Its HTML stays text, its images are not loaded, and its links lead
//! only to the web or to a note.

use std::fmt;

use askama::filters::HtmlSafe;
use pulldown_cmark::{
    CodeBlockKind, CowStr, Event, HeadingLevel, LinkType, Options, Parser, Tag, TagEnd,
    TextMergeStream,
};

use crate::highlight::Highlighter;
use whydex_text::note::link_key;
use whydex_text::{one_line, shorten, spans_of};

/// The words are analysed again for each piece of a text.
const MAX_MARKED_CHARS: usize = 300;
const OPTIONS: Options = (Options::ENABLE_TABLES.union(Options::ENABLE_STRIKETHROUGH))
    .union(Options::ENABLE_TASKLISTS)
    .union(Options::ENABLE_WIKILINKS);

/// What a template does not escape. Only this module can make it.
pub struct Markup(String);

#[derive(Default)]
pub struct Markdown {
    /// The addresses of notes, each with the `link_key` of a name that it has.
    pub notes: Vec<(String, String)>,
    highlighter: Highlighter,
}

impl HtmlSafe for Markup {}

impl fmt::Display for Markup {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl Markup {
    fn of<'a>(events: impl IntoIterator<Item = Event<'a>>) -> Self {
        let mut html = String::new();
        pulldown_cmark::html::push_html(&mut html, events.into_iter());
        Self(html)
    }

    /// Text that is no Markdown, with the `words` marked.
    pub fn plain(text: &str, words: &str) -> Self {
        Self::of(marked(text.into(), words))
    }

    /// A piece of Markdown that was cut from its place, on one line and with no links.
    pub fn line(text: &str, words: &str) -> Self {
        let text = one_line(text).replace("```", "");
        let events = Parser::new_ext(text.trim_start_matches(['#', '>', ' ']), OPTIONS);
        Self::of(TextMergeStream::new(events).flat_map(|event| match event {
            Event::Start(Tag::Emphasis | Tag::Strong)
            | Event::End(TagEnd::Emphasis | TagEnd::Strong) => vec![event],
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => marked(text, words),
            Event::Code(code) => inline_code(code, words),
            _ => Vec::new(),
        }))
    }

    /// A message of whydex's own, which has commands in backticks.
    pub fn message(text: &str) -> Self {
        let kinds = [Event::Text, Event::Code].into_iter().cycle();
        Self::of(kinds.zip(text.split('`')).map(|(kind, it)| kind(it.into())))
    }

    pub fn has_marks(&self) -> bool {
        self.0.contains("<mark>")
    }
}

impl Markdown {
    /// The `words` are marked.
    pub fn render(&self, text: &str, words: &str) -> Markup {
        let mut events = TextMergeStream::new(Parser::new_ext(text, OPTIONS));
        // For each link or image that is open, whether it was kept as a link.
        let (mut safe, mut links, mut is_in_a_link) = (Vec::new(), Vec::new(), false);
        while let Some(event) = events.next() {
            match event {
                Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                    safe.extend(marked(text, words))
                }
                Event::Code(code) => safe.extend(inline_code(code, words)),
                Event::Start(Tag::HtmlBlock) => safe.push(own("<p class=\"raw\">")),
                Event::End(TagEnd::HtmlBlock) => safe.push(own("</p>")),
                Event::Start(Tag::CodeBlock(kind)) => {
                    let code = String::from_iter(events.by_ref().map_while(|it| match it {
                        Event::Text(code) => Some(code.into_string()),
                        _ => None,
                    }));
                    safe.extend(self.code_block(&kind, &code));
                }
                Event::Start(Tag::Link { ref dest_url, .. } | Tag::Image { ref dest_url, .. }) => {
                    let address = self.address_of(dest_url).filter(|_| !is_in_a_link);
                    links.push(address.is_some());
                    is_in_a_link |= address.is_some();
                    safe.extend(address.map(link_to));
                    safe.extend(
                        matches!(event, Event::Start(Tag::Image { .. })).then(|| own("Image: ")),
                    );
                }
                Event::End(TagEnd::Link | TagEnd::Image) => {
                    if links.pop() == Some(true) {
                        is_in_a_link = false;
                        safe.push(Event::End(TagEnd::Link));
                    }
                }
                // A text's headings must not pass for the page's own.
                Event::Start(Tag::Heading {
                    level: HeadingLevel::H1 | HeadingLevel::H2,
                    ..
                }) => safe.push(own("<h3>")),
                Event::Start(Tag::Heading { .. }) => safe.push(own("<h3 class=\"minor\">")),
                Event::End(TagEnd::Heading(_)) => safe.push(own("</h3>")),
                // An alignment would be written as a style, which the content policy forbids.
                Event::Start(Tag::Table(_)) => {
                    safe.extend([
                        own("<div class=\"scroll\" tabindex=\"0\">"),
                        Event::Start(Tag::Table(Vec::new())),
                    ]);
                }
                Event::End(TagEnd::Table) => safe.extend([event, own("</div>")]),
                Event::TaskListMarker(is_done) => {
                    safe.push(own(if is_done { "☑ " } else { "☐ " }))
                }
                _ => safe.push(event),
            }
        }
        Markup::of(safe)
    }

    fn address_of(&self, target: &str) -> Option<String> {
        if target.starts_with("https://") || target.starts_with("http://") {
            return Some(target.to_owned());
        }
        let key = link_key(target.split('#').next()?);
        Some(self.notes.iter().find(|(name, _)| *name == key)?.1.clone())
    }

    fn code_block(&self, kind: &CodeBlockKind<'_>, code: &str) -> [Event<'static>; 4] {
        let language = match kind {
            CodeBlockKind::Fenced(info) => info.split([' ', ',', ':']).next().unwrap_or_default(),
            CodeBlockKind::Indented => "",
        };
        let (html, rest) = self
            .highlighter
            .html(language, code)
            .unwrap_or((String::new(), code));
        let (html, rest) = (
            Event::Html(html.into()),
            Event::Text(rest.to_owned().into()),
        );
        [
            own("<pre tabindex=\"0\"><code>"),
            html,
            rest,
            own("</code></pre>"),
        ]
    }
}

fn own(html: &'static str) -> Event<'static> {
    Event::InlineHtml(html.into())
}

fn link_to(address: String) -> Event<'static> {
    let (link_type, dest_url) = (LinkType::Inline, address.into());
    Event::Start(Tag::Link {
        link_type,
        dest_url,
        title: "".into(),
        id: "".into(),
    })
}

fn inline_code<'a>(code: CowStr<'a>, words: &str) -> Vec<Event<'a>> {
    [
        vec![own("<code>")],
        marked(code, words),
        vec![own("</code>")],
    ]
    .concat()
}

fn marked<'a>(text: CowStr<'a>, words: &str) -> Vec<Event<'a>> {
    if words.is_empty() {
        return vec![Event::Text(text)];
    }
    let piece = |piece: &str| Event::Text(piece.to_owned().into());
    let (mut events, mut done) = (Vec::new(), 0);
    for [start, end] in spans_of(&shorten(words, MAX_MARKED_CHARS), &text) {
        events.extend([
            piece(&text[done..start]),
            own("<mark>"),
            piece(&text[start..end]),
            own("</mark>"),
        ]);
        done = end;
    }
    events.push(piece(&text[done..]));
    events
}
