//! Says what init was doing when the kernel refused.

use alloc::format;
use core::ffi::CStr;
use rumpus_wire::Failure;

pub(crate) type Result<T> = core::result::Result<T, Failure>;

pub(crate) trait Context<T> {
    fn cannot(self, action: &str) -> Result<T>;
    fn at(self, verb: &str, path: &CStr) -> Result<T>;
}

impl<T> Context<T> for rustix::io::Result<T> {
    fn cannot(self, action: &str) -> Result<T> {
        self.map_err(|errno| Failure { action: action.into(), errno: errno.raw_os_error() })
    }

    fn at(self, verb: &str, path: &CStr) -> Result<T> {
        self.or_else(|errno| Err(errno).cannot(&format!("{verb} {}", path.to_string_lossy())))
    }
}
