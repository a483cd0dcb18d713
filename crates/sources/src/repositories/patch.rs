//! What a commit changed, white space aside, read from git's patch.

#[derive(Debug, Default)]
pub struct Patch {
    /// `None` for what is not committed yet, as are the times.
    pub commit: Option<String>,
    /// The first one.
    pub parent: Option<String>,
    /// In Unix seconds. An amend or a rebase keeps the first, and moves the second.
    pub authored: Option<i64>,
    pub committed: Option<i64>,
    pub files: Vec<FilePatch>,
}

#[derive(Debug, Default)]
pub struct FilePatch {
    pub old_path: String,
    pub path: String,
    pub hunks: Vec<Hunk>,
}

#[derive(Debug, Default)]
pub struct Hunk {
    pub removed: Lines,
    pub added: Lines,
}

#[derive(Debug, Default)]
pub struct Lines {
    /// The number of the first, or if there is none, of the line that follows.
    pub start: usize,
    pub texts: Vec<String>,
}

impl Lines {
    pub fn end(&self) -> usize {
        self.start + self.texts.len()
    }

    /// From `-12,3` or `+12`.
    fn starting(range: &str) -> Self {
        let (start, count) = range.split_once(',').unwrap_or((range, "1"));
        let start: usize = start.trim_start_matches(['-', '+']).parse().unwrap_or(0);
        Self {
            start: start + usize::from(count == "0"),
            texts: Vec::new(),
        }
    }
}

impl Patch {
    /// The patch against each parent follows a line in this format.
    pub(super) const FORMAT: &str = "--format=%x00%H %at %ct %P";

    pub(super) fn parse(printed: &str) -> Option<Self> {
        let mut lines = printed.lines();
        let mut heading = lines.next()?.strip_prefix('\0')?.split_whitespace();
        let mut patch = Self {
            commit: heading.next().map(str::to_owned),
            authored: heading.next()?.parse().ok(),
            committed: heading.next()?.parse().ok(),
            parent: heading.next().map(str::to_owned),
            files: Vec::new(),
        };
        for line in lines.take_while(|line| !line.starts_with('\0')) {
            if line.starts_with("diff --git ") {
                patch.files.push(FilePatch::default());
            } else if let Some(file) = patch.files.last_mut() {
                file.read(line);
            }
        }
        Some(patch)
    }

    pub fn file(&self, path: &str) -> Option<&FilePatch> {
        self.files.iter().find(|file| file.path == path)
    }
}

impl FilePatch {
    fn read(&mut self, line: &str) {
        if let Some(ranges) = line.strip_prefix("@@ ") {
            let mut sides = ranges.split(' ').map(Lines::starting);
            let [removed, added] = [(); 2].map(|()| sides.next().unwrap_or_default());
            self.hunks.push(Hunk { removed, added });
        } else if let Some(Hunk { removed, added }) = self.hunks.last_mut() {
            (removed.texts).extend(line.strip_prefix('-').map(str::to_owned));
            (added.texts).extend(line.strip_prefix('+').map(str::to_owned));
        } else if let Some(path) = line.strip_prefix("--- ") {
            self.old_path = unquoted(path);
        } else if let Some(path) = line.strip_prefix("+++ ") {
            self.path = unquoted(path);
        }
    }
}

/// Git writes an unusual path as a string of C, and puts a tab after one that has a space.
pub(super) fn unquoted(path: &str) -> String {
    let path = path.trim_end_matches('\t');
    let Some(inside) = path.strip_prefix('"').and_then(|it| it.strip_suffix('"')) else {
        return path.to_owned();
    };
    let (mut bytes, mut plain) = (inside.bytes(), Vec::new());
    while let Some(byte) = bytes.next() {
        plain.push(match (byte == b'\\').then(|| bytes.next()).flatten() {
            None => byte,
            Some(first @ b'0'..=b'3') => {
                (bytes.by_ref().take(2)).fold(first & 7, |sum, digit| (sum << 3) | (digit & 7))
            }
            Some(letter) => {
                let control = b"abtnvfr".iter().zip(7..).find(|it| *it.0 == letter);
                control.map_or(letter, |it| it.1)
            }
        });
    }
    String::from_utf8_lossy(&plain).into_owned()
}
