//! Who a process runs as, and the access list that admits that user alone.

use std::ffi::c_void;
use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::{
    GetTokenInformation, SECURITY_ATTRIBUTES, TOKEN_QUERY, TOKEN_USER, TokenUser,
};
use windows_sys::Win32::System::Threading::{OpenProcessToken, PROCESS_QUERY_LIMITED_INFORMATION};

use super::call::{checked, open_process, wide};

/// Memory that Windows allocated for us.
struct Allocated(*mut c_void);

impl Drop for Allocated {
    fn drop(&mut self) {
        // SAFETY: The pointer came from a call that asks for `LocalFree`, and is freed only here.
        unsafe { LocalFree(self.0) };
    }
}

/// The security identifier of a process's user, such as `S-1-5-21-…`.
pub fn user_of(process: u32) -> io::Result<String> {
    let process = open_process(process, PROCESS_QUERY_LIMITED_INFORMATION)?;
    let mut token = null_mut();
    // SAFETY: The process's handle is open, and on success the token's is ours to close.
    let token = unsafe {
        checked(OpenProcessToken(
            process.as_raw_handle(),
            TOKEN_QUERY,
            &mut token,
        ))?;
        OwnedHandle::from_raw_handle(token)
    };
    // This has room for the longest identifier, which follows the struct that points to it.
    let mut buffer = [0_usize; 32];
    let mut size = size_of_val(&buffer) as u32;
    let mut text = null_mut();
    // SAFETY: The buffer has that size and the struct's alignment, and is read only once it has
    // been filled. The text ends in a NUL.
    unsafe {
        let user = buffer.as_mut_ptr().cast::<TOKEN_USER>();
        checked(GetTokenInformation(
            token.as_raw_handle(),
            TokenUser,
            user.cast(),
            size,
            &mut size,
        ))?;
        checked(ConvertSidToStringSidW((*user).User.Sid, &mut text))?;
        let _text = Allocated(text.cast());
        let length = (0..).take_while(|&at| *text.add(at) != 0).count();
        Ok(String::from_utf16_lossy(std::slice::from_raw_parts(
            text, length,
        )))
    }
}

/// Calls `create` with attributes that admit only this user, also to what is later made inside.
pub fn for_owner_only<T>(
    create: impl FnOnce(&mut SECURITY_ATTRIBUTES) -> io::Result<T>,
) -> io::Result<T> {
    // The list is protected from what a parent passes down (P), its entry is passed down to files
    // and folders (OICI), and it allows full access (FA).
    let list = wide(format!("D:P(A;OICI;FA;;;{})", user_of(std::process::id())?));
    let mut descriptor = null_mut();
    // SAFETY: The text ends in a NUL, and the size may be left unasked.
    checked(unsafe {
        ConvertStringSecurityDescriptorToSecurityDescriptorW(
            list.as_ptr(),
            SDDL_REVISION_1,
            &mut descriptor,
            null_mut(),
        )
    })?;
    let descriptor = Allocated(descriptor);
    create(&mut SECURITY_ATTRIBUTES {
        nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
        lpSecurityDescriptor: descriptor.0,
        bInheritHandle: 0,
    })
}
