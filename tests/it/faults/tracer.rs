//! Kills a program at an exact point: just before the nth system call with which it changes something.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::ptr::null_mut;

use libc::{c_int, c_long, pid_t};

/// Besides these, a write to a file and the creation of one.
const CHANGES: &[(c_long, &str)] = &[
    (libc::SYS_renameat2, "rename"),
    (libc::SYS_linkat, "link"),
    (libc::SYS_symlinkat, "link"),
    (libc::SYS_unlinkat, "remove"),
    (libc::SYS_mkdirat, "mkdir"),
    (libc::SYS_fchmodat, "chmod"),
    (libc::SYS_ftruncate, "write"),
    (libc::SYS_copy_file_range, "write"),
    (libc::SYS_fdatasync, "sync"),
    (libc::SYS_utimensat, "touch"),
    (libc::SYS_connect, "connect"),
    (libc::SYS_clone, "fork"),
    (libc::SYS_wait4, "wait"),
    (libc::SYS_exit_group, "exit"),
];
#[cfg(target_arch = "x86_64")]
const OLDER_CHANGES: &[(c_long, &str)] = &[
    (libc::SYS_rename, "rename"),
    (libc::SYS_renameat, "rename"),
    (libc::SYS_unlink, "remove"),
    (libc::SYS_rmdir, "remove"),
    (libc::SYS_mkdir, "mkdir"),
    (libc::SYS_chmod, "chmod"),
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_CHANGES: &[(c_long, &str)] = &[];

/// Runs the program until `is_time`, which is told of each change that is about to happen, says to kill it.
/// Its threads are followed, and its children are not.
pub fn run_until(mut program: Command, mut is_time: impl FnMut(&'static str) -> bool) {
    // SAFETY: the closure makes one system call.
    unsafe {
        program
            .pre_exec(|| if trace(libc::PTRACE_TRACEME, 0, 0) { Ok(()) } else { Err(std::io::Error::last_os_error()) })
    };
    #[allow(clippy::zombie_processes, reason = "the loop reaps it")]
    let main = program.spawn().expect("this test needs ptrace").id() as pid_t;
    wait();
    let options = libc::PTRACE_O_TRACESYSGOOD | libc::PTRACE_O_TRACECLONE | libc::PTRACE_O_EXITKILL;
    assert!(trace(libc::PTRACE_SETOPTIONS, main, options) && trace(libc::PTRACE_SYSCALL, main, 0));
    let mut is_killed = false;
    loop {
        let (thread, status) = wait();
        if !libc::WIFSTOPPED(status) && thread == main {
            return;
        } else if !libc::WIFSTOPPED(status) || is_killed {
            continue;
        }
        let signal = libc::WSTOPSIG(status);
        let is_call = signal == libc::SIGTRAP | 0x80;
        is_killed = is_call && change(thread).is_some_and(&mut is_time);
        if is_killed {
            kill(main);
        } else {
            let is_ours = is_call || signal == libc::SIGTRAP || signal == libc::SIGSTOP;
            trace(libc::PTRACE_SYSCALL, thread, if is_ours { 0 } else { signal });
        }
    }
}

fn change(thread: pid_t) -> Option<&'static str> {
    // SAFETY: the kernel writes at most the given size, and `op` says which part of the union it filled.
    let entry = unsafe {
        let mut info: libc::ptrace_syscall_info = std::mem::zeroed();
        libc::ptrace(libc::PTRACE_GET_SYSCALL_INFO, thread, size_of_val(&info), &raw mut info);
        (info.op == libc::PTRACE_SYSCALL_INFO_ENTRY).then_some(info.u.entry)?
    };
    let is_file = || {
        let target = std::fs::read_link(format!("/proc/{thread}/fd/{}", entry.args[0]));
        target.is_ok_and(|target| target.is_absolute() && !target.starts_with("/dev"))
    };
    match entry.nr as c_long {
        libc::SYS_write => is_file().then_some("write"),
        libc::SYS_openat => (entry.args[2] as c_int & libc::O_CREAT != 0).then_some("create"),
        number => CHANGES.iter().chain(OLDER_CHANGES).find(|(known, _)| *known == number).map(|(_, name)| *name),
    }
}

fn trace(request: libc::c_uint, thread: pid_t, data: c_int) -> bool {
    // SAFETY: none of the requests made here takes a pointer.
    unsafe { libc::ptrace(request, thread, null_mut::<()>(), c_long::from(data)) == 0 }
}

fn kill(process: pid_t) {
    // SAFETY: takes no pointers.
    unsafe { libc::kill(process, libc::SIGKILL) };
}

/// For this thread's children alone, since other tests have theirs.
fn wait() -> (pid_t, c_int) {
    let mut status = 0;
    // SAFETY: `status` outlives the call.
    let thread = unsafe { libc::waitpid(-1, &mut status, libc::__WALL | libc::__WNOTHREAD) };
    assert!(thread > 0, "{}", std::io::Error::last_os_error());
    (thread, status)
}
