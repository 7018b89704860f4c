//! Runs jobs that make more jobs: on the caller's thread while the work is small, then on several.
//!
//! Every thread has ended by the time [`spread`] returns, so the caller may still fork or unshare.

use std::sync::{Condvar, Mutex, PoisonError};
use std::thread;

/// The effort, in entries looked at, that costs several times what starting a thread does.
const LARGE: usize = 1000;
const MOST_THREADS: usize = 8;

struct Queue<J> {
    jobs: Vec<J>,
    busy: usize,
    asleep: usize,
}

/// Calls `work` on `first` and on each job that it pushes. `work` returns its effort, in entries looked at.
/// Each thread has a state of its own, and all the states are returned.
pub fn spread<J: Send, S: Default + Send>(
    first: J,
    work: impl Fn(&mut S, J, &mut Vec<J>) -> usize + Sync,
) -> Vec<S> {
    let (mut state, mut jobs, mut effort) = (S::default(), vec![first], 0);
    while effort < LARGE || jobs.len() < 2 {
        let Some(job) = jobs.pop() else { return vec![state] };
        effort += work(&mut state, job, &mut jobs);
    }

    let queue = Mutex::new(Queue { jobs, busy: 0, asleep: 0 });
    let wake = Condvar::new();
    let lock = || queue.lock().unwrap_or_else(PoisonError::into_inner);
    let serve = |mut state: S| {
        let mut made = Vec::new();
        let mut queue = lock();
        loop {
            if queue.asleep > 0 && (queue.jobs.len() > 1 || queue.jobs.is_empty() && queue.busy == 0) {
                wake.notify_all();
            }
            if let Some(job) = queue.jobs.pop() {
                queue.busy += 1;
                drop(queue);
                work(&mut state, job, &mut made);
                queue = lock();
                queue.busy -= 1;
                queue.jobs.append(&mut made);
            } else if queue.busy == 0 {
                return state;
            } else {
                queue.asleep += 1;
                queue = wake.wait(queue).unwrap_or_else(PoisonError::into_inner);
                queue.asleep -= 1;
            }
        }
    };
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    thread::scope(|scope| {
        // A thread that cannot start only leaves more to the others.
        let start = |_| thread::Builder::new().spawn_scoped(scope, || serve(S::default())).ok();
        let others: Vec<_> = (1..threads).filter_map(start).collect();
        let mut states = vec![serve(state)];
        for other in others {
            states.push(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        states
    })
}
