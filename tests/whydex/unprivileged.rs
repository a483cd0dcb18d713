//! Runs a test as an ordinary user, since permissions do not bind root.

use std::os::unix::fs::chown;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use crate::world::*;

const NOBODY: u32 = 65534;

/// `name` is the calling test's. Under root, that test is run again in a process of another user.
pub fn as_an_ordinary_user(name: &str, test: impl FnOnce()) {
    if !rustix::process::geteuid().is_root() {
        return test();
    }
    // The build folder and the usual temporary folder may both be closed to that user.
    let folder = tempfile::tempdir_in("/tmp").unwrap();
    chown(folder.path(), Some(NOBODY), Some(NOBODY)).unwrap();
    let (tests, whydex) = (folder.path().join("tests"), folder.path().join("whydex"));
    link_or_copy(&std::env::current_exe().unwrap(), &tests);
    link_or_copy(Path::new(BINARY), &whydex);
    let mut command = Command::new(tests);
    command
        .args(["--exact", name])
        .current_dir(folder.path())
        .env("TMPDIR", folder.path())
        .env(BINARY_VARIABLE, whydex)
        .uid(NOBODY)
        .gid(NOBODY);
    assert_has(&finish(&mut command, b"").ok().out, "1 passed");
}

/// Another process copies, since a file that any child of ours holds open for writing cannot run.
fn link_or_copy(from: &Path, to: &Path) {
    if std::fs::hard_link(from, to).is_err() {
        finish(Command::new("cp").arg(from).arg(to), b"").ok();
    }
}
