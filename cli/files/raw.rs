//! Arrays that keep their file's own type, as kernels and jobs need them.

use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use bytemuck::{cast_slice, pod_collect_to_vec};
use npyz::TypeChar;
use remgpu_client::proto::v1::DataType;
use remgpu_client::{Complex32, Complex64, Element, f16};

use super::{Decimal, Stored, npy, number};
use crate::output::word;

/// Elements in C order, little-endian.
pub struct RawArray {
    pub data_type: DataType,
    pub shape: Vec<u64>,
    pub bytes: Vec<u8>,
}

/// An element type that .npy files and the command line can hold.
pub trait Plain: Element + npyz::AutoSerialize + npyz::Deserialize {
    fn parse(text: &str) -> Option<Self>;
    fn show(&self) -> String;
}

macro_rules! plain {
    ($($element:ty),*: |$text:ident| $parse:expr, |$value:ident| $show:expr) => {$(
        impl Plain for $element {
            fn parse($text: &str) -> Option<Self> {
                $parse
            }

            fn show(&self) -> String {
                let $value = self;
                $show
            }
        }
    )*};
}

plain!(i8, i16, i32, i64, u8, u16, u32, u64: |text| text.parse().ok(), |value| value.to_string());
plain!(f32, f64, Complex32, Complex64: |text| Stored::from_number(number::parse(text, Decimal::Point)?.0).ok(), |value| value.text());
plain!(f16: |text| f32::parse(text).map(|wide| (wide, f16::from_f32(wide))).filter(|(wide, half)| wide.is_finite() == half.is_finite()).map(|(_, half)| half), |value| value.to_f32().text());

/// Evaluates `$body` with `$T` as the Rust type of a [`DataType`] that is [`Plain`].
macro_rules! with_element {
    ($data_type:expr, $T:ident => $body:expr) => {
        with_element!(@ $data_type, $T, $body,
            Float32 f32, Float64 f64, Complex64 remgpu_client::Complex32, Complex128 remgpu_client::Complex64,
            Float16 remgpu_client::f16, Int8 i8, Int16 i16, Int32 i32, Int64 i64,
            Uint8 u8, Uint16 u16, Uint32 u32, Uint64 u64)
    };
    (@ $data_type:expr, $T:ident, $body:expr, $($name:ident $element:ty),*) => {
        match $data_type {
            $(remgpu_client::proto::v1::DataType::$name => {
                type $T = $element;
                $body
            })*
            other => anyhow::bail!("NumPy has no {}", $crate::output::word(other)),
        }
    };
}
pub(crate) use with_element;

/// By NumPy's name, or C's.
pub fn data_type(name: &str) -> Result<DataType> {
    let name = match name {
        "float" | "f32" => "float32",
        "double" | "f64" => "float64",
        "int" | "i32" => "int32",
        "uint" | "u32" => "uint32",
        "long" | "i64" => "int64",
        "ulong" | "u64" => "uint64",
        other => other,
    };
    crate::output::named("DATA_TYPE", name, DataType::from_str_name)
        .with_context(|| format!("{name:?} is not a type such as float32, float64, int32 or uint8"))
}

/// Numbers with commas between them.
pub fn parse_all<T: Plain>(list: &str) -> Result<Vec<T>> {
    let parse = |text: &str| {
        T::parse(text.trim()).with_context(|| {
            format!("{text:?} is not a number that fits in {}", word(T::DATA_TYPE))
        })
    };
    list.split(',').map(parse).collect()
}

impl RawArray {
    pub fn zeros(data_type: DataType, shape: &[usize]) -> Result<Self> {
        let size =
            shape.iter().fold(with_element!(data_type, T => size_of::<T>()), |all, &extent| {
                all.saturating_mul(extent)
            });
        let bytes = bytemuck::try_zeroed_vec(size)
            .ok()
            .with_context(|| format!("this process has no room for shape {shape:?}"))?;
        Ok(Self { data_type, shape: shape.iter().map(|&extent| extent as u64).collect(), bytes })
    }
}

/// Only .npy says what type a kernel is to see.
pub fn read(path: &Path) -> Result<RawArray> {
    let attempt = || {
        let content = fs::read(path)?;
        ensure!(
            content.starts_with(b"\x93NUMPY"),
            "it is not a .npy file; numpy.save writes those"
        );
        let (file, kind) = npy::open(&content)?;
        let bits = kind.num_bytes().unwrap_or(0) * 8;
        let name = match kind.type_char() {
            TypeChar::Float => format!("float{bits}"),
            TypeChar::Complex => format!("complex{bits}"),
            TypeChar::Int => format!("int{bits}"),
            TypeChar::Uint => format!("uint{bits}"),
            TypeChar::Bool => {
                let (flags, shape) = npy::elements::<u8>(file, None)?;
                let bytes = flags.into_iter().map(|flag| u8::from(flag != 0)).collect();
                return Ok(RawArray { data_type: DataType::Uint8, shape, bytes });
            }
            _ => bail!("its type is {kind}; save floats, complex numbers or integers"),
        };
        let data_type = data_type(&name)?;
        with_element!(data_type, T => {
            let (values, shape) = npy::elements::<T>(file, None)?;
            Ok(RawArray { data_type, shape, bytes: cast_slice(&values).into() })
        })
    };
    attempt().with_context(|| path.display().to_string())
}

/// Writes .npy if the name says so, else text with one element a line. `-` is stdout.
pub fn write(path: &Path, array: &RawArray) -> Result<()> {
    with_element!(array.data_type, T => {
        let values: Vec<T> = pod_collect_to_vec(&array.bytes);
        let text = |out: &mut dyn Write| Ok(values.iter().try_for_each(|value| writeln!(out, "{}", value.show()))?);
        super::write_either(Some(path), text, |out| npy::write(out, &values, &array.shape))
    })
}
