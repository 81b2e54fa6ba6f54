//! Job files, in a folder that has the arrays and kernels which the seeds name.

#![no_main]

#[path = "../../cli/job/file.rs"]
mod file;
#[allow(dead_code, unused_imports)]
#[path = "../../cli/files/mod.rs"]
mod files;
#[allow(dead_code)]
#[path = "../../cli/kernel.rs"]
mod kernel;
#[allow(dead_code)]
#[path = "../../cli/output.rs"]
mod output;
#[allow(dead_code)]
#[path = "../../cli/progress.rs"]
mod progress;
#[path = "../../cli/job/step/mod.rs"]
mod step;
#[allow(dead_code)]
#[path = "../../cli/target.rs"]
mod target;

use std::collections::HashSet;

use libfuzzer_sys::{Corpus, fuzz_target};
use prost::Message;
use remgpu_client::proto::v1::command::Kind;
use remgpu_client::proto::wire::MAX_MESSAGE_BYTES;
use remgpu_fuzz::{Folder, any_string, document, leads_outside};

fuzz_target!(|input: &[u8]| -> Corpus {
    if files::text_of(input).is_ok_and(|text| any_string(&document(&text, &[]), &leads_outside)) {
        return Corpus::Reject;
    }
    let folder = Folder::default();
    folder.file("x.npy", include_bytes!("../seeds/npy/vector.npy"));
    folder.file("y.npy", include_bytes!("../seeds/npy/scalar.npy"));
    folder.file("blur.cu", "extern \"C\" __global__ void blur(float* x) {}");
    let read = file::read(&folder.file("job.toml", input), Vec::new());
    let Ok(file::Submission { spec, options, contents }) = read else {
        return Corpus::Keep;
    };

    assert_eq!(spec.inputs.len(), contents.len());
    assert!(spec.encoded_len() <= MAX_MESSAGE_BYTES, "no server would take it");
    let mut declared: HashSet<_> = spec.inputs.iter().map(|input| input.handle).collect();
    assert_eq!(declared.len(), spec.inputs.len(), "two inputs share a handle");
    declared.extend(options.stored_inputs.iter().map(|source| source.handle));
    declared.extend(options.parameters.iter().map(|parameter| parameter.handle));
    for command in &spec.commands {
        if let Kind::Allocate(buffer) = command.kind.as_ref().expect("a command has a kind") {
            declared.insert(buffer.handle);
        }
    }
    assert!(spec.outputs.iter().all(|output| declared.contains(&output.buffer)));
    Corpus::Keep
});
