//! Checks a launch's arguments against its kernel's signature. This catches mistakes; it is the
//! worker's process that contains what a kernel does with them.

use std::time::Duration;

use super::grid::CheckedGrid;
use super::image::check_alignment;
use super::operands::{Access, Operands};
use super::{Action, Element, Grid, Op};
use crate::backend::Deadline;
use crate::capabilities::LaunchRules;
use crate::data_type::DataType;
use crate::description::Description;
use crate::error::{Error, Result, error};
use crate::image::Sampler;
use crate::kernel_access::KernelAccess;
use crate::memory::Image;
use crate::program::{Kernel, Parameter, ParameterKind};
use crate::task::{Launch, LaunchArgument, Task};

/// The size of the `ulonglong3` through which a CUDA kernel may take the launch's offset.
const OFFSET_BYTES: u64 = 24;

/// What a launch gives one parameter.
#[allow(missing_docs)]
pub enum Argument<'a> {
    /// The buffer from this element on.
    Buffer(Element<'a>),
    /// The same, for a pointer to any type.
    UntypedBuffer(Element<'a>),
    Image(&'a Image),
    Sampler(Sampler),
    /// One or more elements, or with no type the bytes of a structure.
    Scalar {
        data_type: Option<DataType>,
        data: Vec<u8>,
    },
    /// The parts of a scalar or a vector, which take the parameter's type.
    Numbers(Vec<f64>),
    /// For a `bool` or an integer.
    Boolean(bool),
    /// A null pointer.
    Null,
    /// Local memory. On CUDA it is the dynamic shared memory, and takes no parameter.
    Local {
        bytes: u64,
    },
}

impl Op {
    /// Runs a client's kernel, whose worker is ended if it takes longer than `timeout`.
    pub fn launch(
        kernel: &Kernel,
        grid: Grid<'_>,
        mut given: Vec<Argument<'_>>,
        timeout: Duration,
    ) -> Result<Self> {
        let signature = kernel.signature();
        let device = &*kernel.program.device;
        let CheckedGrid { dimensions, global, local, offset } = grid.check(signature, device)?;
        let local_bytes = check_local_memory(&given, signature.local_bytes, device)?;
        let has_blocks = device.capabilities.launches == LaunchRules::Blocks;
        if has_blocks {
            given.retain(|argument| !matches!(argument, Argument::Local { .. }));
            pass_offset(&mut given, &signature.parameters, offset)?;
        }
        let name = &signature.name;
        let expected = signature.parameters.len();
        let found = given.len();
        if expected != found {
            let all = signature.parameters.iter().map(spelled).collect::<Vec<_>>().join(", ");
            return Err(error!(
                ArgumentMismatch,
                "{name:.100}({all:.500}) takes {expected} arguments, not {found}", expected, found
            ));
        }

        let mut operands = Operands::on_device();
        let mut arguments = Vec::with_capacity(found + 1);
        for (index, (parameter, argument)) in signature.parameters.iter().zip(given).enumerate() {
            arguments.push(Binding { index, parameter, device }.bind(argument, &mut operands)?);
        }
        arguments.extend(has_blocks.then_some(LaunchArgument::Local { bytes: local_bytes }));
        if global.contains(&0) {
            return Ok(operands.into_op(Action::Nothing));
        }
        let launch = Launch {
            program: kernel.program.number,
            kernel: kernel.index,
            dimensions,
            global,
            local,
            offset,
            arguments,
        };
        let deadline = Deadline { kernel: kernel.clone(), timeout };
        Ok(operands.into_op(Action::Launch(Task::Launch(Box::new(launch)), deadline)))
    }
}

/// Returns how much the arguments ask for.
fn check_local_memory(
    arguments: &[Argument<'_>],
    declared: u64,
    device: &Description,
) -> Result<u64> {
    let asked = arguments.iter().fold(0u64, |sum, argument| match argument {
        Argument::Local { bytes } => sum.saturating_add(*bytes),
        _ => sum,
    });
    let limit = device
        .number("max_opt_in_shared_memory_bytes")
        .or(device.number("local_mem_size"))
        .unwrap_or(0);
    let requested = asked.saturating_add(declared);
    if requested > limit {
        return Err(error!(
            LimitExceeded,
            "a work-group has {limit} bytes of local memory, and this needs {requested}",
            limit,
            requested
        ));
    }
    Ok(asked)
}

/// CUDA has no offsets, so a kernel that wants one takes it as a last parameter.
fn pass_offset(
    given: &mut Vec<Argument<'_>>,
    parameters: &[Parameter],
    offset: [u64; 3],
) -> Result<()> {
    match parameters.get(given.len()..) {
        Some([last]) if last.bytes == Some(OFFSET_BYTES) => {
            given.push(Argument::Scalar {
                data_type: Some(DataType::Uint64),
                data: bytemuck::cast_slice(&offset).into(),
            });
        }
        _ if offset == [0; 3] => {}
        _ => {
            return Err(error!(
                ArgumentMismatch,
                "a CUDA kernel takes an offset through a last parameter of type ulonglong3, which gets no argument"
            ));
        }
    }
    Ok(())
}

fn spelled(Parameter { type_name, name, .. }: &Parameter) -> String {
    format!("{type_name:.100} {name:.100}").trim().into()
}

struct Binding<'a> {
    index: usize,
    parameter: &'a Parameter,
    device: &'a Description,
}

impl Binding<'_> {
    fn bind(&self, argument: Argument<'_>, operands: &mut Operands) -> Result<LaunchArgument> {
        use ParameterKind::{Buffer, BufferOrInteger, Image, Local, Scalar};
        match (argument, self.parameter.kind) {
            (Argument::Buffer(from), Buffer | BufferOrInteger) => {
                let data_type = from.buffer.data_type();
                if !self.parameter.takes_buffer_of(data_type) {
                    return Err(self.mismatch(&format!("a {data_type} buffer")));
                }
                self.buffer(from, operands)
            }
            (Argument::UntypedBuffer(from), Buffer | BufferOrInteger) => {
                self.buffer(from, operands)
            }
            (Argument::Scalar { data_type, data }, Scalar | BufferOrInteger) => {
                self.value(self.parameter.value_of(data_type, &data), || {
                    let name = data_type.map_or("untyped".into(), |given| given.to_string());
                    format!("{} bytes of {name}", data.len())
                })
            }
            (Argument::Numbers(numbers), Scalar | BufferOrInteger) => self
                .value(self.parameter.value_of_numbers(&numbers), || {
                    format!("{:?}, with no type", &numbers[..numbers.len().min(16)])
                }),
            (Argument::Boolean(given), _) => {
                self.value(self.parameter.value_of_boolean(given), || given.to_string())
            }
            (Argument::Null, Buffer | BufferOrInteger) => Ok(LaunchArgument::Null),
            (Argument::Null, _) => Err(self.mismatch("a null pointer")),
            (Argument::Image(image), Image) => self.image(image, operands),
            (Argument::Sampler(sampler), ParameterKind::Sampler) => {
                Ok(LaunchArgument::Sampler(sampler))
            }
            (Argument::Sampler(_), _) => Err(self.mismatch("a sampler")),
            (Argument::Local { bytes: 0 }, Local) => Err(self.mismatch("0 bytes of local memory")),
            (Argument::Local { bytes }, Local) => Ok(LaunchArgument::Local { bytes }),
            (Argument::Buffer(_) | Argument::UntypedBuffer(_), _) => Err(self.mismatch("a buffer")),
            (Argument::Scalar { .. } | Argument::Numbers(_), _) => Err(self.mismatch("a scalar")),
            (Argument::Image(_), _) => Err(self.mismatch("an image")),
            (Argument::Local { .. }, _) => Err(self.mismatch("local memory")),
        }
    }

    fn buffer(&self, from: Element<'_>, operands: &mut Operands) -> Result<LaunchArgument> {
        let buffer = from.buffer;
        let access = &self.parameter.access;
        let data_type = buffer.data_type();
        if (buffer.kernel_access, *access) == (KernelAccess::WriteOnly, KernelAccess::ReadOnly) {
            return Err(self.mismatch("a write-only buffer"));
        }
        // Only bounds and location are checked: arguments may overlap, and a published buffer is
        // the worker's own copy.
        let at = operands.claim("a buffer argument", from.onwards(), 0, data_type, Access::Read)?;
        let bytes = (buffer.element_count() - from.offset) * data_type.size();
        if bytes == 0 {
            return Ok(LaunchArgument::Null);
        }
        if at.offset != 0 {
            check_alignment(self.device, &format!("argument {}", self.index), at.offset)
                .map_err(|error| error.with("argument", self.index))?;
        }
        if !buffer.is_read_only() && *access != KernelAccess::ReadOnly {
            operands.hold("a buffer argument", &buffer.allocation, Access::Write)?;
        }
        Ok(LaunchArgument::Buffer { at, bytes })
    }

    fn image(&self, image: &Image, operands: &mut Operands) -> Result<LaunchArgument> {
        let Parameter { access, type_name, .. } = self.parameter;
        if ![KernelAccess::ReadWrite, *access].contains(&image.kernel_access) {
            return Err(self.mismatch("an image whose access flags forbid that"));
        }
        // A typedef hides the kind.
        let given = image.shape.format.kind.type_name();
        if type_name.starts_with("image") && type_name.ends_with("_t") && type_name != given {
            return Err(self.mismatch(&format!("an {given}")));
        }
        let access = if *access == KernelAccess::ReadOnly { Access::Read } else { Access::Write };
        Ok(LaunchArgument::Image(operands.hold_image(image, access)?))
    }

    /// `found` describes what was given, in case it did not fit.
    fn value(
        &self,
        fitted: Option<Vec<u8>>,
        found: impl FnOnce() -> String,
    ) -> Result<LaunchArgument> {
        let fitted = fitted.ok_or_else(|| self.mismatch(&found()))?;
        Ok(LaunchArgument::Value(fitted.into()))
    }

    fn mismatch(&self, found: &str) -> Error {
        let argument = self.index;
        let expected = spelled(self.parameter);
        // The spelling alone does not say what a typedef or a structure needs.
        let meaning = match self.parameter {
            Parameter { is_alias: true, data_type: Some(part), parts: Some(2..), .. } => {
                format!(" (a vector of {part})")
            }
            Parameter { is_alias: true, data_type: Some(actual), .. } => format!(" ({actual})"),
            Parameter {
                kind: ParameterKind::Scalar,
                data_type: None,
                bytes: Some(bytes),
                name,
                ..
            } if !name.is_empty() => format!(" ({bytes} bytes, with any padding)"),
            _ => String::new(),
        };
        error!(
            ArgumentMismatch,
            "argument {argument} is for `{expected}`{meaning}, but is {found}",
            argument,
            expected,
            found
        )
    }
}
