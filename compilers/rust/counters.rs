//! Tells which branches of the compiler have run, if it was built with counters.
//!
//! LLVM gives each block of machine code a flag. A branch is a place in the compiler's source at which such
//! a block begins, so code that is inlined or instantiated many times counts once.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use serde_json::{Value, json};

const COLUMNS: u32 = 1000;

/// By file.
type Branches = BTreeMap<String, BTreeSet<u32>>;

struct Blocks {
    flags: usize,
    addresses: usize,
    /// Which of the flags have been reported.
    known: Vec<u8>,
}

static BLOCKS: Mutex<Blocks> = Mutex::new(Blocks { flags: 0, addresses: 0, known: Vec::new() });

/// LLVM calls this and the next before `main`.
#[unsafe(no_mangle)]
extern "C" fn __sanitizer_cov_bool_flag_init(start: usize, end: usize) {
    let mut blocks = BLOCKS.lock().expect("unpoisoned");
    (blocks.flags, blocks.known) = (start, vec![0; end - start]);
}

#[unsafe(no_mangle)]
extern "C" fn __sanitizer_cov_pcs_init(start: usize, _end: usize) {
    BLOCKS.lock().expect("unpoisoned").addresses = start;
}

/// A source file from its crate's folder on, so that it is the same on every machine.
pub fn within_crate(file: &str) -> &str {
    let folder = file.rfind("/src/").and_then(|source| file[..source].rfind('/'));
    folder.map_or(file, |slash| &file[slash + 1..])
}

/// The build names the folder of each crate with counters. A release's also has its version.
fn is_counted(file: &str) -> bool {
    let folder = within_crate(file).split('/').next().unwrap_or_default();
    option_env!("CUBESMITH_COUNTED").unwrap_or_default().split('/').any(|name| {
        let rest = folder.strip_prefix(name).filter(|_| !name.is_empty());
        rest.is_some_and(|rest| {
            rest.trim_start_matches('-').chars().next().is_none_or(|c| c.is_ascii_digit())
        })
    })
}

impl Blocks {
    fn branches(&self, numbers: impl Iterator<Item = usize>) -> Branches {
        let mut branches = Branches::new();
        for number in numbers {
            // SAFETY: LLVM's table has an address and a word of its own for each flag.
            let address = unsafe { *(self.addresses as *const usize).add(2 * number) };
            let mut is_found = false;
            // It takes a return address, and goes from the innermost inlined call outwards.
            backtrace::resolve((address + 1) as *mut _, |frame| {
                let file = frame.filename().and_then(|path| path.to_str()).unwrap_or_default();
                if let (false, Some(line @ 1..)) = (is_found || !is_counted(file), frame.lineno()) {
                    let place = line * COLUMNS + frame.colno().unwrap_or(0).min(COLUMNS - 1);
                    branches.entry(within_crate(file).to_string()).or_default().insert(place);
                    is_found = true;
                }
            });
        }
        branches
    }
}

/// Adds to a description how many branches each file has.
pub fn with_totals(mut description: Value) -> Value {
    let blocks = BLOCKS.lock().expect("unpoisoned");
    if !blocks.known.is_empty() {
        let every = blocks.branches(0..blocks.known.len());
        description["counters"] = every.into_iter().map(|(file, own)| (file, own.len())).collect();
    }
    description
}

/// Adds to an answer the branches of the blocks that have run for the first time.
pub fn with_reached(mut answer: Value) -> Value {
    let mut blocks = BLOCKS.lock().expect("unpoisoned");
    if !blocks.known.is_empty() {
        // SAFETY: there is a flag for each, and a flag only ever changes from 0 to 1.
        let flags = unsafe { std::slice::from_raw_parts(blocks.flags as *const u8, blocks.known.len()) };
        let now = flags.to_vec();
        let pairs = now.chunks(256).zip(blocks.known.chunks(256)).enumerate();
        let changed = pairs.filter(|(_, (now, known))| now != known).flat_map(|(chunk, (now, known))| {
            (0..now.len()).filter(|at| now[*at] != known[*at]).map(move |at| chunk * 256 + at)
        });
        answer["reached"] = json!(blocks.branches(changed));
        blocks.known = now;
    }
    answer
}
