//! The allocator: a free list for each power of two, fed by `mmap`. Init has one thread.

use core::alloc::{GlobalAlloc, Layout};
use core::cell::Cell;
use core::ptr::null_mut;
use rustix::mm::{MapFlags, ProtFlags, mmap_anonymous};

/// Address space is taken this much at a time; only pages that are touched cost memory.
const ARENA: usize = 1 << 20;
const PAGE: usize = 4096;

struct Heap {
    free: [Cell<*mut u8>; usize::BITS as usize],
    next: Cell<*mut u8>,
    left: Cell<usize>,
}

// SAFETY: init never starts a thread and installs no signal handler.
unsafe impl Sync for Heap {}

#[global_allocator]
static HEAP: Heap =
    Heap { free: [const { Cell::new(null_mut()) }; _], next: Cell::new(null_mut()), left: Cell::new(0) };

fn block_size(layout: Layout) -> usize {
    layout.size().max(16).next_power_of_two()
}

// SAFETY: every block is a multiple of 16 bytes cut once from page-aligned memory, so it is aligned to
// 16 and overlaps no other; larger alignments are refused.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.align() > 16 {
            return null_mut();
        }
        let size = block_size(layout);
        let list = &self.free[size.ilog2() as usize];
        let block = list.get();
        if !block.is_null() {
            // SAFETY: `dealloc` stored the next free block in the first word of this one.
            list.set(unsafe { block.cast::<*mut u8>().read() });
            return block;
        }
        if self.left.get() < size {
            let len = size.max(ARENA).next_multiple_of(PAGE);
            // SAFETY: with no address given, the kernel picks memory that nothing else uses.
            let mapped = unsafe {
                mmap_anonymous(null_mut(), len, ProtFlags::READ | ProtFlags::WRITE, MapFlags::PRIVATE)
            };
            let Ok(arena) = mapped else { return null_mut() };
            self.next.set(arena.cast());
            self.left.set(len);
        }
        self.left.set(self.left.get() - size);
        self.next.replace(self.next.get().wrapping_add(size))
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let list = &self.free[block_size(layout).ilog2() as usize];
        // SAFETY: the block is ours again, aligned, and larger than a pointer.
        unsafe { block.cast::<*mut u8>().write(list.replace(block)) };
    }
}
