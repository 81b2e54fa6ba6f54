//! The functions that are forwarded, with the role of each argument. The drop-in library's exports
//! are generated from these rows, and a worker calls nothing that lacks one.
//!
//! A row of the `.txt` files is a [`Mode`], a name, and a [`Role`] for each argument:
//!
//! ```text
//! work cublas{S,D,C,Z}axpy_v2[_64]  handle size scalar(T) device size device size
//! ```
//!
//! A name stands for each choice from its braces, with and without its `[_64]`. A role that points
//! to host memory has the size of that in parentheses: a product of [`Factor`]s. An argument that a
//! factor refers to is given a name, as in `n:enum`. A line that starts with a space continues a row.

mod parse;

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::Library;

/// No function has more arguments than this.
pub const MOST_ARGUMENTS: usize = 32;

const TEXTS: [&str; 8] = [
    include_str!("driver.txt"),
    include_str!("cublas.txt"),
    include_str!("cublaslt.txt"),
    include_str!("cudnn.txt"),
    include_str!("cufft.txt"),
    include_str!("curand.txt"),
    include_str!("cusolver.txt"),
    include_str!("cusparse.txt"),
];

/// One function.
#[derive(Debug)]
pub struct Signature {
    /// Its symbol.
    pub name: String,
    /// The library that has it.
    pub library: Library,
    /// When its caller waits.
    pub mode: Mode,
    /// One for each argument.
    pub roles: Vec<Role>,
}

/// What a function does, and so when its caller must wait for the worker.
///
/// A call's *shape* is all that its library may refuse it for. Only the first call of a shape waits
/// for its status.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// `work`: starts work on the device. Waits for a new shape, or for outputs.
    Work,
    /// `run`: starts work on the device, and its status may depend on data. Always waits.
    Run,
    /// `set`: makes, changes or ends an object. Waits for a new shape.
    Set,
    /// `ask`: its outputs follow from its arguments, and are remembered.
    Ask,
    /// `read`: its outputs may differ each time. Always waits.
    Read,
    /// `own`: the library has code of its own for it, and the roles are only counted.
    Own,
    /// `fence`: as `own`. After it, the worker can no longer mark its stream's earlier work.
    Fence,
}

/// What an argument is.
#[derive(Debug, Clone, PartialEq)]
pub enum Role {
    /// `enum`: 32 bits, all of which matter to the call's shape.
    Enum,
    /// `long`: the same with 64 bits.
    Long,
    /// `size`, or `wide` for 64 bits: a dimension. A shape has only its order among the others.
    Size {
        /// Whether it has 64 bits, as every `size` of a `_64` function does.
        is_wide: bool,
    },
    /// `any`: up to 64 bits that no library refuses, such as a seed.
    Any,
    /// `float` or `double`.
    Real {
        /// Whether it has 64 bits.
        is_double: bool,
    },
    /// `device`: a pointer to device memory.
    Device,
    /// `stream`. In a `set` row it becomes the stream of the changed object.
    Stream,
    /// `own_stream`: where the stream of the first argument is wanted.
    OwnStream,
    /// `handle` or `object`: something that a `new` argument made.
    Object,
    /// `changed`: an object that the call changes.
    Changed,
    /// `gone`: an object that the call ends.
    Gone,
    /// `new` for a descriptor, which any device can use; `new_handle` for what belongs to the
    /// current device; `new_plan` for the same where it is an `int`.
    New(Novelty),
    /// `which`: an `enum` that says which of the changed object's attributes the call sets.
    Which,
    /// `pointer_mode`: an `enum` that is 0 if the changed object's scalars are on the host.
    PointerMode,
    /// `scale_type`: a `cudaDataType` of the object's scalars.
    ScaleType,
    /// `tensor_type`: a `cudnnDataType_t`, from which the type of the object's scalars follows.
    TensorType,
    /// `in(SIZE)`: host memory that the call reads.
    In(Vec<Factor>),
    /// `out(SIZE)`: host memory that it may write.
    Out(Vec<Factor>),
    /// `scratch(SIZE)`: host memory for its own use.
    Scratch(Vec<Factor>),
    /// `scalar(SIZE)`: an input that may be on the host or on the device.
    Scalar(Vec<Factor>),
    /// `result(SIZE)`: an output that may be on either.
    Result(Vec<Factor>),
}

/// The kinds of [`Role::New`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Novelty {
    Descriptor,
    Handle,
    Plan,
}

/// A part of a size in bytes. Those with an index refer to that argument.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Factor {
    /// A number; `T` or `R` for the size of the name's type or of its real part; or `I` for that of
    /// a `size`.
    Constant(u64),
    /// `NAME`: an integer's value.
    Value(usize),
    /// `NAME-1`: one less than that.
    Predecessor(usize),
    /// `NAME.size`: the size of a `cudaDataType`.
    TypeSize(usize),
    /// `NAME.parts`: 2 for a complex `cudaDataType`, else 1.
    TypeParts(usize),
    /// `NAME.real`: the size of a real scalar for a `cublasComputeType_t`.
    ComputeSize(usize),
    /// `NAME.scalar`: the size of an object's scalars.
    ScalarSize(usize),
}

/// Every function, in an order that is the same for one build.
pub fn signatures() -> &'static [Signature] {
    static ALL: LazyLock<Vec<Signature>> =
        LazyLock::new(|| TEXTS.into_iter().flat_map(parse::signatures).collect());
    &ALL
}

/// The function with this symbol.
pub fn find(name: &str) -> Option<&'static Signature> {
    static BY_NAME: LazyLock<HashMap<&str, &Signature>> =
        LazyLock::new(|| signatures().iter().map(|each| (each.name.as_str(), each)).collect());
    BY_NAME.get(name).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_stands_for_each_type_and_width() {
        let roles = |name| &find(name).unwrap().roles;
        let scalar = |bytes| Role::Scalar(vec![Factor::Constant(bytes)]);
        assert_eq!(roles("cublasSaxpy_v2")[1..3], [Role::Size { is_wide: false }, scalar(4)]);
        assert_eq!(roles("cublasZaxpy_v2_64")[1..3], [Role::Size { is_wide: true }, scalar(16)]);
        assert_eq!(roles("cublasZdscal_v2")[2], scalar(8));
        assert_eq!(roles("cublasIzamax_v2_64")[4], Role::Result(vec![Factor::Constant(8)]));
        let by_type = vec![Factor::ComputeSize(17), Factor::TypeParts(15)];
        assert_eq!(roles("cublasGemmEx")[6], Role::Scalar(by_type));
        assert_eq!(find("cublasLtMatmul").unwrap().library, Library::CublasLt);
    }

    #[test]
    fn each_function_has_one_row_that_a_worker_can_call() {
        for signature in signatures() {
            assert!(std::ptr::eq(find(&signature.name).unwrap(), signature), "{}", signature.name);
            assert!(signature.roles.len() <= MOST_ARGUMENTS, "{}", signature.name);
        }
    }

    #[test]
    fn nothing_that_allocates_past_the_accounts_is_forwarded() {
        let mut on_memory = signatures().iter().filter(|each| each.name.starts_with("cuMem"));
        assert!(on_memory.clone().count() > 0);
        assert!(on_memory.all(|each| ["cpy", "set"].contains(&&each.name[5..8])));
    }
}
