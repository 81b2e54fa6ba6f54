//! Clients' programs: their source, what a compiler makes of it, and the kernels in that.

mod binary;
mod fit;
pub(crate) mod options;

use std::ffi::CString;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use binary::{Binary, Product};

use crate::data_type::DataType;
use crate::description::{Description, Language};
use crate::error::{Result, error};
use crate::kernel_access::KernelAccess;

/// All that a build depends on, besides the device.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Source {
    pub language: Language,
    /// What the compiler's messages call it.
    pub name: String,
    pub text: String,
    pub options: Vec<String>,
    /// Kernels to make from C++ templates, such as `scale<float, 3>`.
    pub instantiations: Vec<String>,
    pub headers: Vec<Header>,
    pub goal: Goal,
}

impl Source {
    /// About how much memory it takes.
    pub fn size_bytes(&self) -> usize {
        let headers = self.headers.iter().flat_map(|header| [&header.name, &header.text]);
        let listed = self.options.iter().chain(&self.instantiations).chain(headers);
        let listed: usize = listed.map(|text| size_of::<String>() + text.len()).sum();
        let linked: usize = self.goal.linked.iter().map(|code| code.len()).sum();
        self.text.len() + self.name.len() + listed + linked
    }
}

/// Text that `#include` finds under a name, which is a relative path without `..`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Header {
    pub name: String,
    pub text: String,
}

/// What a build is to make. Only OpenCL C has any but the default.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Goal {
    pub(crate) product: Product,
    /// The code of objects and libraries, to link in place of the text.
    pub(crate) linked: Vec<serde_bytes::ByteBuf>,
    /// Whether to check of parameters behind typedefs only what the driver does.
    pub(crate) skips_typedefs: bool,
}

impl Goal {
    /// `linked` are objects and libraries.
    pub fn new(product: Product, linked: &[Arc<Binary>], skips_typedefs: bool) -> Self {
        let linked = linked.iter().map(|binary| binary.code.clone().into()).collect();
        Self { product, linked, skips_typedefs }
    }
}

impl Default for Goal {
    fn default() -> Self {
        Self::new(Product::Executable, &[], false)
    }
}

/// What came of compiling. It is a worker's word, so nothing in it is to be trusted.
#[derive(Serialize, Deserialize)]
pub struct Build {
    /// The compiler's messages.
    pub log: String,
    /// `None` if the compiler refused the source.
    pub binary: Option<Binary>,
}

/// What a kernel takes, as far as its compiler tells.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Signature {
    /// As in the source.
    pub name: String,
    /// As in the binary, where C++ has mangled it.
    pub symbol: String,
    /// As the build was asked to instantiate it, which may be through typedefs or default arguments.
    pub aliases: Vec<String>,
    pub parameters: Vec<Parameter>,
    pub max_work_group_size: u64,
    pub required_work_group_size: Option<[u64; 3]>,
    /// The local memory that it declares itself.
    pub local_bytes: u64,
    /// These three are known only for OpenCL C.
    pub preferred_work_group_multiple: u64,
    pub private_bytes: u64,
    pub attributes: String,
}

impl Signature {
    pub(crate) fn size_bytes(&self) -> usize {
        let parameter = |p: &Parameter| size_of::<Parameter>() + p.name.len() + p.type_name.len();
        size_of::<Self>()
            + self.name.len()
            + self.symbol.len()
            + self.attributes.len()
            + self.aliases.iter().map(|alias| size_of::<String>() + alias.len()).sum::<usize>()
            + self.parameters.iter().map(parameter).sum::<usize>()
    }
}

/// What a parameter is given.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum ParameterKind {
    Buffer,
    Image,
    Local,
    Scalar,
    /// PTX may not tell a pointer from a 64-bit integer.
    BufferOrInteger,
    Sampler,
    /// A pipe or the like, which no argument can be.
    Other,
}

/// One parameter. What the compiler does not tell is empty.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Parameter {
    pub name: String,
    pub type_name: String,
    pub kind: ParameterKind,
    /// The type of a scalar, or of what a pointer points to. A vector has that of its parts.
    pub data_type: Option<DataType>,
    /// How many parts that type has.
    pub parts: Option<u64>,
    /// Whether `type_name` is the program's own name for that type.
    pub is_alias: bool,
    /// A scalar's size.
    pub bytes: Option<u64>,
    pub access: KernelAccess,
    /// OpenCL's numbers for its address, access and type qualifiers.
    pub qualifiers: [u16; 3],
}

/// Reads a type as OpenCL C or C++ spells it, without any `*`: its parts' type, and how many parts.
pub(crate) fn c_type(spelling: &str) -> Option<(DataType, u64)> {
    let words = spelling.split_whitespace().filter(|word| !["const", "volatile"].contains(word));
    let spelling = words.collect::<Vec<_>>().join(" ").replace("unsigned ", "u");
    let base = spelling.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let data_type = match base {
        "float" => DataType::Float32,
        "double" => DataType::Float64,
        "half" | "__half" => DataType::Float16,
        "__nv_bfloat" => return (spelling == "__nv_bfloat16").then_some((DataType::Bfloat16, 1)),
        "char" | "signed char" => DataType::Int8,
        "short" => DataType::Int16,
        "int" => DataType::Int32,
        "long" | "long long" | "longlong" => DataType::Int64,
        "uchar" | "bool" => DataType::Uint8,
        "ushort" => DataType::Uint16,
        "uint" => DataType::Uint32,
        "ulong" | "ulong long" | "ulonglong" => DataType::Uint64,
        _ => return None,
    };
    let parts = if base == spelling { 1 } else { spelling[base.len()..].parse().ok()? };
    [1, 2, 3, 4, 8, 16].contains(&parts).then_some((data_type, parts))
}

pub(crate) fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| error!(InvalidValue, "source or an option holds a NUL byte"))
}

/// A binary that a worker has loaded. It is unloaded when its last kernel and launch are gone.
pub struct Program {
    pub(crate) number: u64,
    pub(crate) kernels: Vec<Signature>,
    pub(crate) may_print: bool,
    /// The server's own description, which launches are checked against.
    pub(crate) device: Arc<Description>,
    pub(crate) unload: Box<dyn Fn(u64) + Send + Sync>,
}

impl Program {
    /// Its kernels.
    pub fn signatures(&self) -> &[Signature] {
        &self.kernels
    }

    /// Finds a kernel by its name in the source or in the binary.
    pub fn kernel(self: &Arc<Self>, name: &str) -> Result<Kernel> {
        let compact = |text: &str| text.replace(' ', "");
        let all = self.signatures();
        let wanted = compact(name);
        let is_named = |&index: &usize| {
            let Signature { name: spelling, symbol, aliases, .. } = &all[index];
            symbol == name || aliases.iter().chain([spelling]).any(|name| compact(name) == wanted)
        };
        let name = format!("{name:.100}");
        match (0..all.len()).filter(is_named).collect::<Vec<_>>()[..] {
            [index] => Ok(Kernel { program: self.clone(), index }),
            [] => {
                let names = all.iter().map(|kernel| &*kernel.name).collect::<Vec<_>>().join(", ");
                let names = if all.is_empty() { "none" } else { &names };
                Err(error!(
                    UnknownName,
                    "the program has no kernel {name:?}; it has {names:.500}", name
                ))
            }
            ref several => {
                let symbols =
                    several.iter().map(|&i| &*all[i].symbol).collect::<Vec<_>>().join(", ");
                Err(error!(
                    InvalidValue,
                    "{name:?} is overloaded; name one of {symbols:.500}", name
                ))
            }
        }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        (self.unload)(self.number);
    }
}

/// One kernel of a loaded program.
#[derive(Clone)]
pub struct Kernel {
    pub(crate) program: Arc<Program>,
    pub(crate) index: usize,
}

impl Kernel {
    /// What it takes.
    pub fn signature(&self) -> &Signature {
        &self.program.signatures()[self.index]
    }
}
