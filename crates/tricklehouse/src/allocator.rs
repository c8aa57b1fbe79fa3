//! The allocator, and the thread that keeps what it holds on to within `--memory`.
//!
//! mimalloc is fast because it keeps freed memory for a while, in huge pages. When work changes from caching blocks
//! to building hash tables, that can double the process. So near the budget it is told to give everything back at
//! once, and well below it, to be fast again.
//!
//! Each thread also holds pages that only it can give up, and the kernel fills partly used huge pages again. So when
//! the process has shrunk by half, as when it falls idle, the threads tidy up, and huge pages wait until it grows.
//!
//! The first touch of a huge page takes milliseconds in a virtual machine. So while the process grows, this thread
//! touches some ahead, and frees them for the threads that a client is waiting on.

use std::ffi::c_long;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use libmimalloc_sys::{mi_collect, mi_option_get, mi_option_set, mi_option_t};
use tokio::runtime::Handle;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// `mi_option_purge_delay`, in milliseconds, for which the bindings have no name.
const PURGE_DELAY: mi_option_t = 15;
/// Memory that went back to the system is slow to touch again, most of all in a virtual machine. This outlasts the
/// pauses of recurring work, such as the time that the chunks take to fill again after they were saved.
const USUAL_DELAY_MILLISECONDS: c_long = 10_000;
/// Huge pages that are in part unused stay whole, so a small budget cannot afford any.
const HUGE_PAGE_SLACK_BYTES: usize = 192 << 20;
/// No process grows faster than this, which says how soon to look again.
const GROWTH_BYTES_A_MILLISECOND: usize = 4 << 20;
const PAUSE_MILLISECONDS: (usize, usize) = (5, 500);
/// A process that has grown by this much since it shrank is at work again.
const WAKING_BYTES: usize = 16 << 20;
const TIDY_WAIT_MILLISECONDS: usize = 30;

/// Watches the process for as long as it lives. Where its size cannot be read, as off Linux, nothing is done.
/// Send it each runtime whose threads should tidy up.
pub fn keep_within(budget_bytes: usize) -> mpsc::Sender<Handle> {
    debug_assert!(purge_delay() == 1000 || std::env::var_os("MIMALLOC_PURGE_DELAY").is_some(), "the option has moved");
    let frugal_above = (budget_bytes / 4 * 3).saturating_sub(HUGE_PAGE_SLACK_BYTES);
    let lavish_below = frugal_above / 4 * 3;
    let (sender, sent) = mpsc::channel();
    let watch = move || {
        let (mut frugal, mut tide, mut runtimes) = (false, Tide::High(0), Vec::new());
        let mut ahead = Ahead { resident_bytes: usize::MAX, looks_left: 0 };
        set_purge_delay(USUAL_DELAY_MILLISECONDS);
        while let Some(resident) = resident_bytes() {
            let limit = if frugal { lavish_below } else { frugal_above };
            if frugal != (resident > limit) {
                frugal = !frugal;
                set_purge_delay(if frugal { 0 } else { USUAL_DELAY_MILLISECONDS });
            } else if !frugal {
                give_back(false);
            }
            runtimes.extend(sent.try_iter());
            if tide.turns(resident) && !frugal {
                allow_huge_pages(matches!(tide, Tide::High(_)));
                runtimes.iter().filter(|_| matches!(tide, Tide::Low(_))).for_each(tidy_threads);
            }
            let (shortest, longest) = PAUSE_MILLISECONDS;
            let longest = if !frugal && ahead.follows(resident) { Ahead::PAUSE_MILLISECONDS } else { longest };
            let headroom = frugal_above.saturating_sub(resident) / GROWTH_BYTES_A_MILLISECOND;
            std::thread::sleep(Duration::from_millis(
                if frugal { longest } else { headroom.clamp(shortest, longest) } as u64
            ));
        }
    };
    if let Err(error) = std::thread::Builder::new().name("allocator".into()).spawn(watch) {
        tracing::warn!(%error, "cannot watch the process's memory, which may now pass its budget");
    }
    sender
}

/// The most or the least resident bytes since the last turn.
enum Tide {
    High(usize),
    Low(usize),
}

impl Tide {
    fn turns(&mut self, resident: usize) -> bool {
        let turns;
        (*self, turns) = match *self {
            Self::High(most) if resident < most / 2 => (Self::Low(resident), true),
            Self::High(most) => (Self::High(most.max(resident)), false),
            Self::Low(least) if resident > least + WAKING_BYTES => (Self::High(resident), true),
            Self::Low(least) => (Self::Low(least.min(resident)), false),
        };
        turns
    }
}

fn tidy_threads(runtime: &Handle) {
    let (threads, begun) = (runtime.metrics().num_workers(), Arc::new(AtomicUsize::new(0)));
    for begun in std::iter::repeat_n(begun, threads) {
        runtime.spawn(async move {
            begun.fetch_add(1, Relaxed);
            give_back(true);
            // Each holds its thread for a while, so that the next task goes to another.
            let waits = (0..TIDY_WAIT_MILLISECONDS).take_while(|_| begun.load(Relaxed) < threads);
            waits.for_each(|_| std::thread::sleep(Duration::from_millis(1)));
        });
    }
}

/// Keeps some memory touched and free, for as long as the process grows.
struct Ahead {
    /// After the last touch.
    resident_bytes: usize,
    looks_left: usize,
}

impl Ahead {
    const BYTES: usize = 16 << 20;
    const GROWTH_BYTES: usize = 2 << 20;
    const PAUSE_MILLISECONDS: usize = 40;
    const LOOKS: usize = 25;

    /// Whether the process has grown of late.
    fn follows(&mut self, resident: usize) -> bool {
        let grew = resident.saturating_sub(self.resident_bytes) >= Self::GROWTH_BYTES;
        self.looks_left = if grew { Self::LOOKS } else { self.looks_left.saturating_sub(1) };
        if self.looks_left == 0 {
            self.resident_bytes = self.resident_bytes.min(resident);
            return false;
        }
        let mut memory = Vec::<u8>::with_capacity(Self::BYTES);
        memory.spare_capacity_mut().iter_mut().step_by(page_bytes()).for_each(|byte| _ = byte.write(0));
        std::hint::black_box(&mut memory);
        self.resident_bytes = resident_bytes().unwrap_or(resident);
        true
    }
}

fn resident_bytes() -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/statm").ok()?;
    Some(status.split(' ').nth(1)?.parse::<usize>().ok()? * page_bytes())
}

#[allow(unsafe_code)]
fn page_bytes() -> usize {
    // SAFETY: `sysconf` only reads a constant of the system.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

#[allow(unsafe_code)]
fn purge_delay() -> c_long {
    // SAFETY: it takes no pointer, and only reads a number.
    unsafe { mi_option_get(PURGE_DELAY) }
}

/// Returns to the system the freed memory whose delay is over, or `all` of it. An idle allocator would never look.
#[allow(unsafe_code)]
fn give_back(all: bool) {
    // SAFETY: it may be called from any thread at any time, and touches only memory that is free.
    unsafe { mi_collect(all) }
}

#[allow(unsafe_code)]
fn set_purge_delay(milliseconds: c_long) {
    // With no delay mimalloc no longer visits what was already waiting.
    give_back(true);
    // SAFETY: it takes no pointer. Other threads read the option as one aligned word, and either value will do.
    unsafe { mi_option_set(PURGE_DELAY, milliseconds) }
    // One touch would otherwise bring back 2 MB of what was given back.
    allow_huge_pages(milliseconds > 0);
}

#[allow(unsafe_code)]
fn allow_huge_pages(allowed: bool) {
    // SAFETY: it takes no pointer.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::prctl(libc::PR_SET_THP_DISABLE, c_long::from(!allowed), 0 as c_long, 0 as c_long, 0 as c_long);
    }
}
