//! Which system calls a worker can make. Any other fails as if the kernel lacked it, which makes
//! libraries fall back: glibc does so from clone3, whose flags a filter cannot read, to clone.

use std::collections::BTreeMap;
use std::io;

use libc::*;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

/// These reach only the process itself, what it has open, and the files that Landlock allows.
/// Absent on purpose: sockets, signals to others, tracing, System V IPC, io_uring, leaving the
/// process group, and changing files' modes, owners or times, which Landlock does not govern.
#[rustfmt::skip]
const ALLOWED: &[c_long] = &[
    SYS_read, SYS_readv, SYS_pread64, SYS_write, SYS_writev, SYS_pwrite64, SYS_lseek, SYS_close,
    SYS_close_range, SYS_dup, SYS_dup3, SYS_pipe2, SYS_eventfd2, SYS_ppoll, SYS_pselect6,
    SYS_recvfrom, SYS_recvmsg, SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait,
    SYS_openat, SYS_fstat, SYS_newfstatat, SYS_statx, SYS_statfs, SYS_fstatfs, SYS_faccessat,
    SYS_faccessat2, SYS_readlinkat, SYS_getdents64, SYS_getcwd, SYS_chdir, SYS_mkdirat,
    SYS_unlinkat, SYS_renameat, SYS_renameat2, SYS_ftruncate, SYS_fsync, SYS_fdatasync, SYS_umask,
    SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_mincore, SYS_msync,
    SYS_mlock, SYS_munlock, SYS_get_mempolicy, SYS_set_mempolicy, SYS_mbind, SYS_membarrier,
    SYS_futex, SYS_set_robust_list, SYS_set_tid_address, SYS_rseq, SYS_sched_yield,
    SYS_sched_getaffinity, SYS_sched_getparam, SYS_sched_getscheduler, SYS_sched_get_priority_max,
    SYS_sched_get_priority_min, SYS_getcpu, SYS_exit, SYS_exit_group, SYS_restart_syscall,
    SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_sigaltstack,
    SYS_nanosleep, SYS_clock_nanosleep, SYS_clock_gettime, SYS_clock_getres, SYS_gettimeofday,
    SYS_getpid, SYS_gettid, SYS_getppid, SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid,
    SYS_getrusage, SYS_times, SYS_sysinfo, SYS_uname, SYS_getrandom,
];

/// Older forms of the same, which newer architectures never had.
#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
const ALLOWED_HERE: &[c_long] = &[
    SYS_open, SYS_stat, SYS_lstat, SYS_access, SYS_readlink, SYS_mkdir, SYS_rmdir, SYS_unlink,
    SYS_rename, SYS_dup2, SYS_pipe, SYS_poll, SYS_select, SYS_epoll_wait, SYS_time,
    SYS_arch_prctl, SYS_getrlimit,
];
#[cfg(not(target_arch = "x86_64"))]
const ALLOWED_HERE: &[c_long] = &[];

#[cfg(target_arch = "x86_64")]
const STARTING_PROGRAMS: &[c_long] = &[SYS_execve, SYS_wait4, SYS_waitid, SYS_vfork, SYS_fork];
#[cfg(not(target_arch = "x86_64"))]
const STARTING_PROGRAMS: &[c_long] = &[SYS_execve, SYS_wait4, SYS_waitid];

const NAMESPACES_OR_PARENT: c_int = CLONE_NEWNS
    | CLONE_NEWCGROUP
    | CLONE_NEWUTS
    | CLONE_NEWIPC
    | CLONE_NEWUSER
    | CLONE_NEWPID
    | CLONE_NEWNET
    | CLONE_PARENT;
/// FIOSETOWN and SIOCSPGRP aim a socket's signals at any process; FS_IOC_SETFLAGS and
/// FS_IOC_FSSETXATTR change a file that is open only for reading.
const FORBIDDEN_IOCTLS: [u64; 4] = [0x8901, 0x8902, 0x4008_6602, 0x401c_5820];

fn filter(may_start_programs: bool) -> Result<BpfProgram, BackendError> {
    use SeccompCmpOp::{Eq, MaskedEq, Ne};
    let bits = |value: c_int| u64::from(value.cast_unsigned());
    let holds =
        |index, test, value| SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value);
    let only_if = |index, test, value| SeccompRule::new(vec![holds(index, test, value)?]);
    let one_of = |index, values: &[c_int]| {
        values.iter().map(|&value| only_if(index, Eq, bits(value))).collect::<Result<Vec<_>, _>>()
    };

    let starting = if may_start_programs { STARTING_PROGRAMS } else { &[] };
    let mut rules: BTreeMap<_, _> = [ALLOWED, ALLOWED_HERE, starting]
        .concat()
        .into_iter()
        .map(|call| (call, Vec::new()))
        .collect();
    let own = std::process::id().cast_signed();
    let thread = if may_start_programs { 0 } else { CLONE_THREAD };
    let ioctls = FORBIDDEN_IOCTLS
        .into_iter()
        .map(|request| holds(1, Ne, request))
        .collect::<Result<_, _>>()?;
    let no_address = SeccompCondition::new(4, SeccompCmpArgLen::Qword, Eq, 0)?;
    // A linker raises its soft limits. A card's worker must not: the room above is for parking.
    let only_reads = SeccompCondition::new(2, SeccompCmpArgLen::Qword, Eq, 0)?;
    let mut own_limits = vec![holds(0, Eq, 0)?];
    own_limits.extend((!may_start_programs).then_some(only_reads));
    rules.extend([
        (SYS_clone, vec![only_if(0, MaskedEq(bits(NAMESPACES_OR_PARENT | thread)), bits(thread))?]),
        (SYS_ioctl, vec![SeccompRule::new(ioctls)?]),
        (SYS_sendto, vec![SeccompRule::new(vec![no_address])?]),
        (SYS_fcntl, one_of(1, &[F_DUPFD, F_DUPFD_CLOEXEC, F_GETFD, F_SETFD, F_GETFL, F_SETFL])?),
        (SYS_prctl, one_of(0, &[PR_SET_NAME, PR_GET_NAME, PR_SET_VMA, PR_CAPBSET_READ])?),
        (SYS_kill, one_of(0, &[own])?),
        (SYS_tgkill, one_of(0, &[own])?),
        (SYS_prlimit64, vec![SeccompRule::new(own_limits)?]),
        // `affinity_filter` has the rule.
        (SYS_sched_setaffinity, Vec::new()),
    ]);
    let refuse = SeccompAction::Errno(ENOSYS.cast_unsigned());
    SeccompFilter::new(rules, refuse, SeccompAction::Allow, std::env::consts::ARCH.try_into()?)?
        .try_into()
}

/// Drivers pin their threads by id, and some give up if that fails. But a filter cannot tell a
/// worker's thread from the server's, so a call that names an id succeeds without doing anything.
fn affinity_filter() -> Result<BpfProgram, BackendError> {
    let names_an_id = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, 0)?;
    let rules = [(SYS_sched_setaffinity, vec![SeccompRule::new(vec![names_an_id])?])];
    let skip = SeccompAction::Errno(0);
    SeccompFilter::new(
        rules.into(),
        SeccompAction::Allow,
        skip,
        std::env::consts::ARCH.try_into()?,
    )?
    .try_into()
}

fn fail(error: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!("seccomp failed: {error}"))
}

/// Binds every thread of the process.
pub(super) fn enforce(may_start_programs: bool) -> io::Result<()> {
    // In this order, since the second forbids adding filters.
    for program in [affinity_filter(), filter(may_start_programs)] {
        seccompiler::apply_filter_all_threads(&program.map_err(fail)?).map_err(fail)?;
    }
    Ok(())
}

/// Binds the calling thread.
pub(super) fn probe() -> io::Result<()> {
    seccompiler::apply_filter(&filter(false).map_err(fail)?).map_err(fail)
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, UdpSocket};
    use std::os::unix::fs::PermissionsExt;
    use std::os::unix::net::UnixDatagram;
    use std::process::Command;
    use std::{fs, thread};

    use rustix::process::{Pid, Resource, Signal, getrlimit, kill_process, setrlimit};

    #[test]
    fn a_filtered_thread_has_no_sockets_signals_modes_or_programs() {
        let mut neighbour = Command::new("sleep").arg("60").spawn().unwrap();
        let file = tempfile::NamedTempFile::new().unwrap();
        let attempts = || {
            super::probe().unwrap();
            [
                TcpListener::bind("127.0.0.1:0").is_ok(),
                UdpSocket::bind("127.0.0.1:0").is_ok(),
                UnixDatagram::unbound().is_ok(),
                kill_process(Pid::from_child(&neighbour), Signal::CONT).is_ok(),
                fs::set_permissions(file.path(), fs::Permissions::from_mode(0o600)).is_ok(),
                Command::new("true").status().is_ok(),
                setrlimit(Resource::Data, getrlimit(Resource::Data)).is_ok(),
                thread::spawn(|| ()).join().is_ok(),
            ]
        };
        let succeeded = thread::scope(|scope| scope.spawn(attempts).join().unwrap());
        neighbour.kill().and(neighbour.wait()).unwrap();
        assert_eq!(succeeded, [false, false, false, false, false, false, false, true]);
    }
}
