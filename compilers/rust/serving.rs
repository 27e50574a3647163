//! What every driver does: it reads requests as JSON lines, answers each, and outlives a panic.

use std::error::Error;
use std::io::{BufRead, Write, stdin, stdout};
use std::panic::{AssertUnwindSafe, catch_unwind, set_hook};
use std::sync::Mutex;

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::counters::within_crate;

pub type Served = Result<(), Box<dyn Error + Send + Sync>>;

/// Compilers recurse over nested blocks.
const STACK_BYTES: usize = 256 << 20;

/// On any thread. Those that follow it are only its echoes.
static FIRST_PANIC: Mutex<Option<String>> = Mutex::new(None);

/// Base64 on the wire.
#[derive(Clone)]
pub struct Bytes(pub Vec<u8>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        STANDARD.decode(String::deserialize(deserializer)?).map(Bytes).map_err(serde::de::Error::custom)
    }
}

/// The error is the message of a panic, on this thread or on one that worked for it.
pub fn unless_it_panics<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    let exchange = |message| std::mem::replace(&mut *FIRST_PANIC.lock().expect("unpoisoned"), message);
    let earlier = exchange(None);
    let result = catch_unwind(AssertUnwindSafe(work));
    match exchange(earlier) {
        Some(message) => Err(message),
        None => result.map_err(|_| "a panic with no message".into()),
    }
}

pub fn serve<Request: DeserializeOwned + 'static>(answer: fn(Request) -> Value) -> Served {
    set_hook(Box::new(|panic| {
        let place =
            panic.location().map(|at| format!("{}:{}:{}", within_crate(at.file()), at.line(), at.column()));
        let message =
            format!("{}\npanicked at {}", panic.payload_as_str().unwrap_or("?"), place.unwrap_or_default());
        eprintln!("{message}");
        FIRST_PANIC.lock().expect("unpoisoned").get_or_insert(message);
    }));
    let each_line = move || -> Served {
        for line in stdin().lock().lines() {
            writeln!(stdout().lock(), "{}", answer(serde_json::from_str(&line?)?))?;
        }
        Ok(())
    };
    std::thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(each_line)?
        .join()
        .map_err(|_| "the driver panicked")?
}
