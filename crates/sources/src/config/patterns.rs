//! The patterns in config.toml, which name projects by name, id or path.

use std::path::Path;
use std::sync::OnceLock;

use globset::{GlobBuilder, GlobSet};
use unicode_normalization::UnicodeNormalization;

use super::setup::expand_home;
use crate::discovery::disk::Disk;
use crate::platform::with_forward_slashes;
use crate::privacy::{Evidence, Mark, PrivacyRule, Restriction};
use crate::repositories::slug;

/// A glob in any letter case and Unicode form. A path also covers the repositories below it.
pub(crate) struct Pattern {
    pub written: String,
    /// What it does to a project, unless it is listed in `shared`.
    pub restriction: Restriction,
    /// Whether it is only remembered from a config that cannot be read any more.
    pub is_lost: bool,
    spellings: Vec<String>,
    globs: GlobSet,
    /// Most runs have no slug to guess at, so these are compiled when first needed.
    slug_globs: OnceLock<[GlobSet; 2]>,
}

impl Pattern {
    /// A pattern under `shared` has no `restriction`.
    pub fn new(
        written: &str,
        restriction: Option<Restriction>,
        home: &Path,
        disk: Disk<'_>,
    ) -> Result<Self, globset::Error> {
        let glob = as_glob(written);
        let meant = match restriction {
            Some(_) => whole_folder(&glob),
            None => &glob,
        };
        let mut spellings = spellings(&expand_home(Path::new(meant), home), disk);
        // What is left of `app/**` is still part of a path, and not only a name.
        if meant != glob.trim_end_matches('/') && !meant.contains(['/', '~']) {
            spellings.push(format!("**/{meant}"));
        }
        let globs = spellings
            .iter()
            .map(|spelling| comparable(spelling))
            .flat_map(|spelling| [format!("{spelling}/**"), spelling]);
        Ok(Self {
            written: written.to_owned(),
            restriction: restriction.unwrap_or(Restriction::Private),
            is_lost: false,
            globs: compile(globs)?,
            spellings,
            slug_globs: OnceLock::new(),
        })
    }

    pub fn fits(&self, PatternTexts(texts): &PatternTexts) -> bool {
        texts.iter().any(|text| self.globs.is_match(text))
    }

    pub fn mark(&self) -> Mark {
        Mark {
            restriction: self.restriction,
            rule: PrivacyRule::Pattern(self.written.clone()),
            evidence: if self.is_lost {
                Evidence::Remembered
            } else {
                Evidence::Seen
            },
        }
    }

    /// The folder that it gives the whole path of.
    pub fn folder(&self) -> Option<&Path> {
        Some(Path::new(self.spellings.first()?)).filter(|path| path.is_absolute())
    }

    /// The name of the folder that it gives the path of, unless that name is a glob.
    pub fn folder_name(&self) -> Option<&str> {
        let (_, name) = self.spellings.first()?.rsplit_once('/')?;
        (!name.contains(['*', '?', '[', ']', '{', '}'])).then_some(name)
    }

    /// Whether a slug could be that of a matching project, or of a worktree or sub-folder of one.
    /// `below_home` is the slug without its home folder, which differs between machines.
    pub fn could_match(&self, slug: &str, below_home: &str, home: &Path) -> bool {
        let [of_whole, of_rest] = self.slug_globs.get_or_init(|| self.slug_globs(home));
        of_whole.is_match(slug) || of_rest.is_match(below_home)
    }

    /// Those for a whole slug, and those for what follows its home folder.
    fn slug_globs(&self, home: &Path) -> [GlobSet; 2] {
        let (mut whole, mut below_home) = (Vec::new(), Vec::new());
        for spelling in &self.spellings {
            whole.extend(as_slugs(spelling));
            let part = if Path::new(spelling).has_root() {
                let below = Path::new(spelling).strip_prefix(home).ok();
                below.and_then(Path::to_str).unwrap_or_default()
            } else {
                spelling.trim_start_matches("**/")
            };
            if !part.is_empty() {
                below_home.extend(as_slugs(&format!("*/{part}")));
            }
        }
        // An encoded glob holds only letters, dashes and the wildcards of a valid one.
        [whole, below_home].map(|globs| compile(globs).unwrap_or_default())
    }
}

/// The texts that a pattern is tried on.
pub(crate) struct PatternTexts(Vec<String>);

/// A bare repository `app.git` also answers to `app`.
pub(crate) fn candidates<'a>(
    folders: &[&Path],
    names: impl IntoIterator<Item = &'a str>,
) -> PatternTexts {
    let folders = folders.iter().map(|it| comparable(&it.to_string_lossy()));
    let mut texts: Vec<String> = folders.chain(names.into_iter().map(comparable)).collect();
    let bare = texts.iter().filter_map(|text| text.strip_suffix(".git"));
    texts.extend(Vec::from_iter(bare.map(str::to_owned)));
    PatternTexts(texts)
}

/// Whoever hides `app/*` or `app/**` means the notes of `app` itself too.
fn whole_folder(glob: &str) -> &str {
    let folder = glob.trim_end_matches('/');
    let folder = (folder.strip_suffix("/*").unwrap_or(folder)).trim_end_matches("/**");
    if folder.is_empty() { glob } else { folder }
}

/// The form in which patterns and names are compared.
fn comparable(text: &str) -> String {
    let text = with_forward_slashes(text);
    if text.is_ascii() {
        text.to_ascii_lowercase()
    } else {
        text.to_lowercase().nfc().collect()
    }
}

/// With forward slashes, and without the `\\?\` that Windows puts before some paths.
fn as_glob(written: &str) -> String {
    let glob = with_forward_slashes(written.trim());
    match (glob.strip_prefix("//?/UNC/"), glob.strip_prefix("//?/")) {
        (Some(share), _) => format!("//{share}"),
        (None, Some(path)) => path.to_owned(),
        (None, None) => glob.into_owned(),
    }
}

fn compile(globs: impl IntoIterator<Item = String>) -> Result<GlobSet, globset::Error> {
    let mut set = GlobSet::builder();
    for glob in globs {
        set.add(GlobBuilder::new(&glob).case_insensitive(true).build()?);
    }
    set.build()
}

/// Repositories are known by their real paths. A pattern may give part of one, or go through a
/// symlink.
fn spellings(pattern: &Path, disk: Disk<'_>) -> Vec<String> {
    let written = pattern.to_string_lossy();
    let written = with_forward_slashes(&written);
    let written = written.trim_end_matches('/');
    let mut spellings = vec![written.to_owned()];
    if pattern.has_root() {
        spellings.extend(through_symlinks(pattern, disk));
    } else if written.contains('/') && !written.starts_with('*') {
        spellings.push(format!("**/{written}"));
    }
    spellings.dedup();
    spellings
}

fn through_symlinks(pattern: &Path, disk: Disk<'_>) -> Option<String> {
    let (literal, real) = pattern
        .ancestors()
        .filter(|above| !above.to_string_lossy().contains(['*', '?', '[', '{']))
        .find_map(|above| Some((above, disk.real(above).ok()?)))?;
    let real = globset::escape(with_forward_slashes(real.to_str()?).trim_end_matches('/'));
    let rest = with_forward_slashes(pattern.strip_prefix(literal).ok()?.to_str()?);
    Some(format!("{real}/{rest}").trim_end_matches('/').to_owned())
}

/// The globs for the slugs of what `glob` matches and of what lies below, in both Unicode forms.
fn as_slugs(glob: &str) -> Vec<String> {
    let mut forms: Vec<String> = vec![glob.nfc().collect(), glob.nfd().collect()];
    forms.dedup();
    forms
        .iter()
        .map(|form| encode_glob(form))
        .flat_map(|encoded| [format!("{encoded}-*"), encoded])
        .collect()
}

/// Encodes the literal text of a glob as a slug does, and keeps its wildcards.
fn encode_glob(glob: &str) -> String {
    let glob = glob.replace("/**/", "/*");
    let mut encoded = String::new();
    let mut open_braces = 0_usize;
    let mut chars = glob.chars();
    while let Some(c) = chars.next() {
        match c {
            '*' if encoded.ends_with('*') => {}
            '*' | '?' => encoded.push(c),
            ',' if open_braces > 0 => encoded.push(c),
            '{' => {
                open_braces += 1;
                encoded.push(c);
            }
            '}' if open_braces > 0 => {
                open_braces -= 1;
                encoded.push(c);
            }
            '[' => {
                chars.find(|&inside| inside == ']');
                encoded.push('?');
            }
            _ => encoded.push_str(&slug::encode(c.encode_utf8(&mut [0; 4]))),
        }
    }
    encoded
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slug_is_matched_as_its_path_would_be() {
        let home = Path::new("/nowhere/me");
        for (written, slug, expected) in [
            ("payroll", "-home-a-code-payroll", true),
            ("payroll", "-home-a-payroll--claude-worktrees-fix", true),
            ("payroll", "C--Users-a-Payroll-src", true),
            ("payroll", "-home-a-payrolls", false),
            ("payroll", "-home-payroll-shop", false),
            ("client-*", "-srv-client-x", true),
            ("{hr,payroll}", "-srv-hr-src", true),
            ("pay[r]oll?", "-srv-payroll2", true),
            ("~/code/payroll", "-Users-b-code-payroll-src", true),
            ("~/code/payroll", "-Users-b-other-payroll", false),
            ("/srv/**/payroll", "-srv-payroll", true),
            ("caf\u{e9}", "-srv-cafe-", true),
            ("cafe\u{301}", "-srv-caf-", true),
        ] {
            let pattern = Pattern::new(written, None, home, Disk::UNWATCHED).unwrap();
            let found = pattern.could_match(slug, slug::below_any_home(slug), home);
            assert_eq!(found, expected, "{written} and {slug}");
        }
    }
}
