//! Commands on the CPU device of a server in this process. An input is an `ExecuteRequest`.

#![no_main]

mod buffers;
#[path = "../../../tests/e2e/arrays/dice.rs"]
mod dice;
mod mutate;
mod session;

use std::sync::LazyLock;

use fastrand::Rng;
use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target, fuzzer_mutate};
use prost::Message;
use remgpu_client::proto::v1::ExecuteRequest;

use session::Harness;

/// Few enough that their replies never fill the backlog, since none is confirmed.
const MOST_COMMANDS: usize = 24;

static HARNESS: LazyLock<Harness> = LazyLock::new(Harness::start);

fuzz_target!(init: { LazyLock::force(&HARNESS); }, |input: &[u8]| -> Corpus {
    match ExecuteRequest::decode(input) {
        Ok(request) if request.commands.len() <= MOST_COMMANDS => HARNESS.run(request),
        _ => return Corpus::Reject,
    }
    Corpus::Keep
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mut rng = Rng::with_seed(seed.into());
    // Only libFuzzer's own mutations know which numbers the checks have compared.
    if rng.u8(..6) == 0 {
        return fuzzer_mutate(data, size, max_size);
    }
    let mut request = ExecuteRequest::decode(&data[..size]).unwrap_or_default();
    for _ in 0..rng.u8(1..4) {
        mutate::request(&mut request, &mut rng);
    }
    while request.commands.len() > MOST_COMMANDS || request.encoded_len() > max_size {
        if request.commands.is_empty() {
            return 0;
        }
        request.commands.remove(rng.usize(..request.commands.len()));
    }
    let encoded = request.encode_to_vec();
    data[..encoded.len()].copy_from_slice(&encoded);
    encoded.len()
});
