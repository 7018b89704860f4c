//! The system calls that the work may not make: those that reach past namespaces, and large parts of
//! the kernel that no build needs. Namespaces stay allowed, so browsers can start sandboxes of their own.

use std::collections::BTreeMap;

use rumpus_error::{Context, Result};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

const REFUSED: &[i64] = &[
    // The user's keyrings, which hold Kerberos tickets and disk keys, belong to no namespace.
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    // The host's kernel log.
    libc::SYS_syslog,
    // A ring makes sockets without passing this filter.
    libc::SYS_io_uring_setup,
    libc::SYS_bpf,
    libc::SYS_open_by_handle_at,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
];

/// On x86-64, the x32 calls are the same calls under numbers from 2^30, and would pass by the list.
const NO_X32: [(u16, u8, u8, u32); 3] = [
    (0x20, 0, 0, 0),                                             // load the call's number
    (0x35, 0, 1, 1 << 30),                                       // an x32 call?
    (0x06, 0, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32), // refuse it
];

pub(super) fn program() -> Result<Vec<(u16, u8, u8, u32)>> {
    let compile = || -> Result<BpfProgram, seccompiler::BackendError> {
        let mut rules: BTreeMap<_, _> = REFUSED.iter().map(|&call| (call, Vec::new())).collect();
        // In a virtual machine, vsock reaches the hypervisor from any network namespace.
        let vsock =
            SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, libc::AF_VSOCK as u64)?;
        rules.insert(libc::SYS_socket, vec![SeccompRule::new(vec![vsock])?]);
        let refuse = SeccompAction::Errno(libc::EPERM as u32);
        SeccompFilter::new(rules, SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?
            .try_into()
    };
    let program = compile().cannot("compile the system call filter")?;
    Ok(NO_X32.into_iter().chain(program.iter().map(|step| (step.code, step.jt, step.jf, step.k))).collect())
}
