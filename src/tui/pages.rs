//! The files that previews show. Each is read and parsed once, until the loader answers again.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;

use super::loader::show_turn;
use crate::daemon::DaemonClient;
use whydex_core::catalog::Masked;
use whydex_text::note::Part;

/// Walking down a long list must not keep every file that it has passed.
const MAX_PAGES: usize = 32;

/// A file with its secrets masked. One that cannot be read is empty.
#[derive(Default)]
pub(super) struct Page {
    pub lines: Vec<String>,
    pub description: Option<String>,
    pub body_line: u32,
    /// The numbers of the lines on which the note gives its reasons.
    pub reasons: Vec<Range<u32>>,
    /// Whether its session has turns before and after it, if it is a turn.
    pub has_previous: bool,
    pub has_next: bool,
}

pub(super) struct Pages {
    client: Arc<DaemonClient>,
    /// By the path of a file, or by the key of a turn.
    read: HashMap<PathBuf, Page>,
}

impl Pages {
    pub fn new(client: Arc<DaemonClient>) -> Self {
        Self {
            client,
            read: HashMap::default(),
        }
    }

    pub fn get(&mut self, path: &Path) -> &Page {
        self.remembered(path, |_| Masked::read(path).ok().map(Page::of))
    }

    /// That of a turn or a commit, which is no file.
    pub fn of_stored(&mut self, key: &str) -> &Page {
        self.remembered(Path::new(key), |client| {
            let shown = show_turn(client, key).ok()??;
            let exchange = shown.exchange.as_ref();
            Some(Page {
                lines: shown.text.lines().map(str::to_owned).collect(),
                has_previous: exchange.is_some_and(|it| it.previous.is_some()),
                has_next: exchange.is_some_and(|it| it.next.is_some()),
                ..Page::default()
            })
        })
    }

    fn remembered(
        &mut self,
        name: &Path,
        read: impl FnOnce(&DaemonClient) -> Option<Page>,
    ) -> &Page {
        if self.read.len() >= MAX_PAGES && !self.read.contains_key(name) {
            self.clear();
        }
        let page = self.read.entry(name.to_owned());
        page.or_insert_with(|| read(&self.client).unwrap_or_default())
    }

    pub fn clear(&mut self) {
        self.read.clear();
    }
}

impl Page {
    fn of(note: Masked) -> Self {
        let parts = note.labelled_parts().into_iter();
        let reasons = parts
            .filter(|(part, _)| *part == Part::Why)
            .map(|(_, span)| note.line_at(span.start)..note.line_at(span.end) + 1);
        Self {
            lines: note.file_text().lines().map(str::to_owned).collect(),
            description: note.description.clone(),
            body_line: note.body_line,
            reasons: reasons.collect(),
            ..Self::default()
        }
    }
}
