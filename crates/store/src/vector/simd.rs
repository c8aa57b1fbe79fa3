//! Loops compiled for the processor's widest vectors, in a binary that runs on any.
//!
//! Only code that is inlined into [`vectorized`]'s closure gains, so its loops must be plain ones.

/// Runs `work`, which should be marked `#[inline(always)]`.
#[inline(always)]
#[allow(unsafe_code)]
pub fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    match *x86::LEVEL {
        // SAFETY: `LEVEL` has found each feature that the function is compiled for.
        x86::Level::Avx512 => return unsafe { x86::avx512(work) },
        // SAFETY: the same.
        x86::Level::Avx2 => return unsafe { x86::avx2(work) },
        x86::Level::Basic => {}
    }
    work()
}

/// Asks for `value` to be brought into the processor's cache, and does not wait for it.
#[inline(always)]
#[allow(unsafe_code)]
pub fn prefetch<T>(value: &T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every such processor has the instruction, which reads nothing that the program can see.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(std::ptr::from_ref(value).cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = value;
}

/// `function` of each value.
#[inline]
pub fn map<T: Copy, R: Copy + Default>(values: &[T], function: impl Fn(T) -> R) -> Vec<R> {
    zip(values, values, |value, _| function(value))
}

/// `function` of each pair.
#[inline]
pub fn zip<A: Copy, B: Copy, R: Copy + Default>(left: &[A], right: &[B], function: impl Fn(A, B) -> R) -> Vec<R> {
    let mut results = vec![R::default(); left.len()];
    vectorized(
        #[inline(always)]
        || {
            for ((result, left), right) in results.iter_mut().zip(left).zip(right) {
                *result = function(*left, *right);
            }
        },
    );
    results
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::is_x86_feature_detected as has;
    use std::sync::LazyLock;

    #[derive(Clone, Copy)]
    pub enum Level {
        Basic,
        Avx2,
        Avx512,
    }

    pub static LEVEL: LazyLock<Level> = LazyLock::new(|| {
        let avx2 = has!("avx2") && has!("bmi1") && has!("bmi2") && has!("popcnt");
        match (avx2, has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl")) {
            (true, true) => Level::Avx512,
            (true, false) => Level::Avx2,
            (false, _) => Level::Basic,
        }
    });

    #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
    pub fn avx2<R>(work: impl FnOnce() -> R) -> R {
        work()
    }

    #[target_feature(enable = "avx2,bmi1,bmi2,popcnt,avx512f,avx512bw,avx512dq,avx512vl")]
    pub fn avx512<R>(work: impl FnOnce() -> R) -> R {
        work()
    }
}
