//! Generates the exports that are not written by hand: one for each row of the table, one for each
//! function's form with a per-thread default stream, and one that fails for every other function.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, error::Error, fs};

use remgpu_cuda_calls::table::{self, Mode, Role, Signature};

/// These only turn a status into text or give a constant, which the program's own libraries can do.
const LEFT_TO_THE_PROGRAM: [&str; 10] = [
    "cublasGetCudartVersion",
    "cublasGetStatusName",
    "cublasGetStatusString",
    "cublasLtGetCudartVersion",
    "cublasLtGetStatusName",
    "cublasLtGetStatusString",
    "cudnnGetCudartVersion",
    "cudnnGetErrorString",
    "cusparseGetErrorName",
    "cusparseGetErrorString",
];

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result {
    println!("cargo::rerun-if-changed=functions.txt");
    println!("cargo::rerun-if-changed=src/api");
    // With this name, a preloaded copy is what a program gets when it opens the driver.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libcuda.so.1");
    println!("cargo::rustc-cdylib-link-arg=-Wl,-Bsymbolic-functions,-z,nodelete");

    let mut served = written_by_hand("src/api".as_ref())?;
    let mut code = String::new();
    for (row, signature) in table::signatures().iter().enumerate() {
        let is_forwarded = !matches!(signature.mode, Mode::Own | Mode::Fence);
        if is_forwarded && served.insert(signature.name.clone()) {
            forwarder(&mut code, row, signature)?;
        }
    }
    let declared = fs::read_to_string("functions.txt")?;
    // CUDA 13's headers no longer have the per-thread forms of CUDA 12's names.
    let older = ["cudaStreamGetCaptureInfo_v2_ptsz", "cudaStreamGetCaptureInfo_v3_ptsz"];
    let hidden = ["__cudaLaunchKernel_ptsz"];
    for name in declared.lines().chain(older).chain(hidden).collect::<BTreeSet<_>>() {
        let plain = name.strip_suffix("_ptsz").or(name.strip_suffix("_ptds"));
        match plain.filter(|plain| served.contains(*plain)) {
            _ if served.contains(name) || LEFT_TO_THE_PROGRAM.contains(&name) => {}
            Some(plain) => writeln!(code, "per_thread!({name}, {plain});")?,
            None => writeln!(code, "unserved!({name});")?,
        }
    }
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("exports.rs"), code)?)
}

/// Each name that follows `fn`, or the `|` between a function's several names.
fn written_by_hand(folder: &Path) -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    for file in fs::read_dir(folder)? {
        let source = fs::read_to_string(file?.path())?;
        let words: Vec<_> =
            source.split([' ', '\n', '(', ')', ',']).filter(|word| !word.is_empty()).collect();
        let pairs = words.windows(2).filter(|pair| ["fn", "|"].contains(&pair[0]));
        names.extend(pairs.map(|pair| pair[1].to_owned()));
    }
    Ok(names)
}

fn forwarder(code: &mut String, row: usize, signature: &Signature) -> Result {
    let mut parameters = String::new();
    let mut words = String::new();
    for (index, role) in signature.roles.iter().enumerate() {
        let (kind, word) = match role {
            Role::Real { is_double: true } => ("f64", ".to_bits()"),
            Role::Real { is_double: false } => ("f32", ".to_bits().into()"),
            _ => ("u64", ""),
        };
        write!(parameters, "a{index}: {kind}, ")?;
        write!(words, "a{index}{word}, ")?;
    }
    Ok(writeln!(code, "forwarded!({}, {row}, ({parameters}), [{words}]);", signature.name)?)
}
