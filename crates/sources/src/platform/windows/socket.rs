//! The daemon's named pipe, which only its owner can reach.
//!
//! Pipes have one namespace for all users, in which anyone can take a name first. So the name is
//! random, and a file in our private folder holds it, in the place that the socket has on Unix.
//! Only asynchronous pipes can time out, so each call here blocks on one of tokio's.

use std::cell::{Cell, RefCell};
use std::fs;
use std::io::{self, ErrorKind, Read, Write};
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::windows::named_pipe::{ClientOptions, NamedPipeServer, ServerOptions};
use tokio::runtime::Runtime;
use windows_sys::Win32::Foundation::ERROR_PIPE_BUSY;
use windows_sys::Win32::System::Pipes::GetNamedPipeServerProcessId;

use super::call::{checked, is_one_of};
use super::security::{for_owner_only, user_of};

const PREFIX: &str = r"\\.\pipe\whydex-";
/// A pipe has no backlog: it is busy from one client's arrival until the daemon has accepted it.
const LONGEST_BUSY: Duration = Duration::from_millis(300);

trait Pipe: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Pipe for T {}

pub struct Listener {
    name: String,
    /// The end that the next client connects to.
    waiting: NamedPipeServer,
    runtime: Arc<Runtime>,
}

pub struct Stream {
    pipe: RefCell<Box<dyn Pipe>>,
    read_timeout: Cell<Option<Duration>>,
    write_timeout: Cell<Option<Duration>>,
    pub(super) listening_process: u32,
    runtime: Arc<Runtime>,
}

pub fn listen(path: &Path) -> io::Result<Listener> {
    let name = format!("{PREFIX}{:032x}", fastrand::u128(..));
    let runtime = new_runtime()?;
    let waiting = new_end(&name, true, &runtime)?;
    fs::write(path, &name)?;
    Ok(Listener {
        name,
        waiting,
        runtime,
    })
}

pub fn connect(path: &Path) -> io::Result<Stream> {
    let name = fs::read_to_string(path)?;
    // The daemon may have made the file and not yet written it.
    if !name.starts_with(PREFIX) {
        return Err(ErrorKind::ConnectionRefused.into());
    }
    let runtime = new_runtime()?;
    let _context = runtime.enter();
    let started = Instant::now();
    let pipe = loop {
        match ClientOptions::new().open(&name) {
            Err(error) if is_one_of(&error, &[ERROR_PIPE_BUSY]) => {
                if started.elapsed() > LONGEST_BUSY {
                    return Err(ErrorKind::TimedOut.into());
                }
                thread::sleep(Duration::from_millis(1));
            }
            opened => break opened?,
        }
    };
    let mut process = 0;
    // SAFETY: The handle is open, and the call writes one number.
    checked(unsafe { GetNamedPipeServerProcessId(pipe.as_raw_handle(), &mut process) })?;
    // The file outlives a daemon that was killed, and another user may then take the name.
    if user_of(process)? != user_of(std::process::id())? {
        return Err(ErrorKind::ConnectionRefused.into());
    }
    Ok(Stream::new(pipe, process, runtime.clone()))
}

fn new_runtime() -> io::Result<Arc<Runtime>> {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    Ok(Arc::new(builder.enable_all().build()?))
}

/// tokio refuses clients on other machines by default.
fn new_end(name: &str, is_first: bool, runtime: &Runtime) -> io::Result<NamedPipeServer> {
    let _context = runtime.enter();
    let mut options = ServerOptions::new();
    options.first_pipe_instance(is_first);
    // SAFETY: The attributes are valid, and outlive the call.
    for_owner_only(|access| unsafe {
        options.create_with_security_attributes_raw(name, std::ptr::from_mut(access).cast())
    })
}

impl Listener {
    pub fn accept(&mut self) -> io::Result<Stream> {
        let connected = self.runtime.block_on(self.waiting.connect());
        // An end that has failed is replaced too, or it would fail for ever.
        let next = new_end(&self.name, false, &self.runtime)?;
        let pipe = std::mem::replace(&mut self.waiting, next);
        connected?;
        Ok(Stream::new(pipe, std::process::id(), self.runtime.clone()))
    }
}

impl Stream {
    fn new(pipe: impl Pipe + 'static, listening_process: u32, runtime: Arc<Runtime>) -> Self {
        Self {
            pipe: RefCell::new(Box::new(pipe)),
            read_timeout: Cell::default(),
            write_timeout: Cell::default(),
            listening_process,
            runtime,
        }
    }

    pub fn set_read_timeout(&self, timeout: Option<Duration>) -> io::Result<()> {
        self.read_timeout.set(timeout);
        Ok(())
    }

    pub fn set_write_timeout(&self, timeout: Option<Duration>) -> io::Result<()> {
        self.write_timeout.set(timeout);
        Ok(())
    }

    fn within(
        &self,
        timeout: Option<Duration>,
        transfer: impl Future<Output = io::Result<usize>>,
    ) -> io::Result<usize> {
        self.runtime.block_on(async {
            match timeout {
                Some(timeout) => tokio::time::timeout(timeout, transfer).await?,
                None => transfer.await,
            }
        })
    }
}

impl Read for &Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.within(self.read_timeout.get(), self.pipe.borrow_mut().read(buffer))
    }
}

impl Write for &Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.within(
            self.write_timeout.get(),
            self.pipe.borrow_mut().write(bytes),
        )
    }

    /// A write that has begun goes on by itself, even once the stream is dropped.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
