//! Random commands over buffers of random bits. None may fault the device, or write outside the
//! views that it names.

use std::collections::HashSet;

use remgpu_client::proto::v1;
use remgpu_client::{Blocking, ErrorReason};

use super::dice::{COPIES, Dice, ELEMENTS, TYPES};
use crate::support::{gpu, ok, random_bytes};

/// Bytes of its buffer on each side of a view.
const MARGIN: usize = 256;

#[test]
fn no_command_faults_or_writes_outside_its_views() {
    let gpu = gpu();
    let mut views = Vec::new();
    let mut buffers = Vec::new();
    for r#type in TYPES {
        views.push([(); COPIES].map(|()| {
            let mut content = random_bytes(2 * MARGIN + 16 * 64, buffers.len() as u64);
            // Zeros make good indices.
            content[MARGIN..][..100].fill(0);
            let buffer = ok(gpu.upload(&content));
            let handle = gpu.raw().new_handle();
            let view = v1::CreateViewRequest {
                handle,
                buffer: buffer.handle(),
                offset_bytes: MARGIN as u64,
                r#type,
                shape: vec![ELEMENTS],
                ..Default::default()
            };
            let size = ok(gpu.raw().call(view)).buffer.unwrap().size_bytes();
            buffers.push((buffer, content, MARGIN + usize::try_from(size).unwrap()));
            handle
        }));
    }
    let mut dice = Dice::new(1, views);
    let mut succeeded = HashSet::new();
    let mut successes = 0;
    for _ in 0..3_000 {
        let command = dice.command();
        match gpu.raw().call_any(command.clone()).wait() {
            Ok(_) => {
                succeeded.insert(command.name());
                successes += 1;
            }
            Err(error) => {
                let is_fault = matches!(
                    error.reason(),
                    None | Some(ErrorReason::Internal | ErrorReason::DeviceFailure)
                );
                assert!(!is_fault, "{error}: {command:?}");
            }
        }
    }
    assert!(
        succeeded.len() == 4 && successes > 300,
        "only {successes} succeeded, of {succeeded:?}"
    );
    for (buffer, content, end) in buffers {
        let found = ok(gpu.download(&buffer));
        assert!(found[..MARGIN] == content[..MARGIN] && found[end..] == content[end..]);
    }
}
