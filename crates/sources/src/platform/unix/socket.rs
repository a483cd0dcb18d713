//! The daemon's socket, which only its owner can reach.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
pub use std::os::unix::net::UnixStream as Stream;
use std::path::Path;

use crate::platform::host::by_short_path;

/// An address holds 104 bytes on macOS and 108 on Linux.
const LONGEST_ADDRESS: usize = 100;

pub struct Listener(UnixListener);

impl Listener {
    pub fn accept(&mut self) -> io::Result<Stream> {
        Ok(self.0.accept()?.0)
    }
}

/// Makes a file at `path`, through which clients connect.
pub fn listen(path: &Path) -> io::Result<Listener> {
    let listener = with_socket_address(path, |address| UnixListener::bind(address))?;
    fs::set_permissions(path, Permissions::from_mode(0o600))?;
    Ok(Listener(listener))
}

/// Never waits: a daemon that has stopped accepting has a full backlog, which is an error here.
pub fn connect(path: &Path) -> io::Result<Stream> {
    use rustix::net::{AddressFamily, SocketAddrUnix, SocketType};
    with_socket_address(path, |address| {
        let stream = Stream::from(rustix::net::socket(
            AddressFamily::UNIX,
            SocketType::STREAM,
            None,
        )?);
        stream.set_nonblocking(true)?;
        rustix::net::connect(&stream, &SocketAddrUnix::new(address)?)?;
        stream.set_nonblocking(false)?;
        Ok(stream)
    })
}

fn with_socket_address<T>(path: &Path, open: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if path.as_os_str().len() > LONGEST_ADDRESS => {
            by_short_path(folder, |folder| open(&folder.join(name)))
        }
        _ => open(path),
    }
}
