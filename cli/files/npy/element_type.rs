//! The type of a .npy file's elements, in any spelling that `numpy.dtype` takes.

use anyhow::{Result, bail, ensure};
use npyz::TypeStr;

pub(super) const RECORDS: &str = "it holds records, not plain numbers";

/// The types that can be read, each with its other names. C's types have their sizes on 64-bit Linux.
const NUMBERS: [(&str, &[&str]); 14] = [
    ("b1", &["?", "bool", "bool_", "bool8"]),
    ("i1", &["b", "int8", "byte"]),
    ("i2", &["h", "int16", "short"]),
    ("i4", &["i", "int32", "intc"]),
    ("i8", &["l", "q", "p", "n", "int64", "int", "int_", "intp", "long", "longlong"]),
    ("u1", &["B", "uint8", "ubyte"]),
    ("u2", &["H", "uint16", "ushort"]),
    ("u4", &["I", "uint32", "uintc"]),
    ("u8", &["L", "Q", "P", "N", "uint64", "uint", "uintp", "ulong", "ulonglong"]),
    ("f2", &["e", "float16", "half"]),
    ("f4", &["f", "float32", "single"]),
    ("f8", &["d", "float64", "double", "float", "float_"]),
    ("c8", &["F", "complex64", "csingle"]),
    ("c16", &["D", "complex128", "cdouble", "complex", "complex_", "cfloat"]),
];

/// One of the types in [`NUMBERS`], or why the elements cannot be read.
pub(super) fn parse(descr: &str) -> Result<TypeStr> {
    let name = descr.strip_prefix(['<', '>', '=', '|']).unwrap_or(descr);
    // With no order given it is the reader's own, and remgpu runs on little-endian machines.
    let order = if descr.starts_with('>') { '>' } else { '<' };
    let found = NUMBERS.iter().find(|(usual, others)| name == *usual || others.contains(&name));
    if let Some((usual, _)) = found {
        return Ok(format!("{order}{usual}").parse()?);
    }

    ensure!(!name.contains([',', '(']), RECORDS);
    let descr = descr.escape_debug();
    // The file does not say whether these are x87's, IEEE's or PowerPC's, and all three have 16 bytes.
    let long_double = |narrower| {
        format!(
            "it holds long doubles ({descr}), which each kind of machine stores in its own way; \
             save it with .astype({narrower}) on the one that wrote it"
        )
    };
    match name {
        "g" | "f12" | "f16" | "float96" | "float128" | "longdouble" => bail!(long_double("float")),
        "G" | "c24" | "c32" | "complex192" | "complex256" | "clongdouble" => {
            bail!(long_double("complex"))
        }
        "O" | "O4" | "O8" | "object" => bail!("it holds Python objects, not numbers"),
        _ => {}
    }
    let starts_with_any = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    let content = if starts_with_any(&["U", "S", "a", "str", "unicode", "bytes"]) {
        "text"
    } else if starts_with_any(&["M", "m", "datetime", "timedelta"]) {
        "dates or durations"
    } else if starts_with_any(&["V", "void"]) {
        "raw bytes, as bfloat16 and float8 become when they are saved"
    } else {
        "not one that NumPy has"
    };
    bail!("its type is {descr}, which is {content}; save floats, complex numbers or integers")
}
