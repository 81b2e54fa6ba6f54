//! A batch of CUDA calls as a worker reads it, and the same bytes as an answer that a client reads.

#![no_main]

use remgpu_cuda_calls::table;
use remgpu_cuda_calls::wire::{Answer, Record, decode, encode};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut rest = input;
    let mut bytes_left = rest.len();
    while let Ok(record) = decode::<Record<'_>>(&mut rest) {
        assert!(rest.len() < bytes_left, "a worker would never leave this record");
        bytes_left = rest.len();
        if let Record::Call(call) = &record {
            assert!(table::find(call.function).is_none_or(|found| found.name == call.function));
        }
        let mut again = Vec::new();
        encode(&record, &mut again);
        assert_eq!(decode::<Record<'_>>(&mut &again[..]), Ok(record));
    }

    if let Ok(answer) = decode::<Answer>(&mut &input[..]) {
        let mut again = Vec::new();
        encode(&answer, &mut again);
        assert_eq!(decode::<Answer>(&mut &again[..]), Ok(answer));
    }
});
