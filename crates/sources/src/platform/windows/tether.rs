//! Children that cannot outlive their task, or this process.

use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::Path;
use std::process::{Child, Command};
use std::{io, ptr};

use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
    SetInformationJobObject,
};

use super::call::checked;

/// A job, which Windows ends when its handle is closed.
pub struct Tether(OwnedHandle);

impl Tether {
    /// Nothing is left to remove the scratch folder if this process is ended.
    pub fn new(_scratch: &Path) -> io::Result<Self> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
        let (class, size) = (
            JobObjectExtendedLimitInformation,
            size_of_val(&limits) as u32,
        );
        // SAFETY: The handle is checked and has no other owner, and `limits` is of the class's type.
        unsafe {
            let job = CreateJobObjectW(ptr::null(), ptr::null());
            checked(i32::from(!job.is_null()))?;
            let tether = Self(OwnedHandle::from_raw_handle(job));
            checked(SetInformationJobObject(
                job,
                class,
                (&raw const limits).cast(),
                size,
            ))?;
            Ok(tether)
        }
    }

    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        let child = command.spawn()?;
        // SAFETY: Both handles are open. The call fails for a child that has ended already.
        unsafe { AssignProcessToJobObject(self.0.as_raw_handle(), child.as_raw_handle()) };
        Ok(child)
    }
}
