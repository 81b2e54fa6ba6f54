//! NumPy's .npy files.

mod element_type;
mod header;

use std::io::{BufWriter, Write};

use anyhow::{Context, Result, bail, ensure};
use npyz::{NpyFile, Order, TypeChar, TypeStr, WriterBuilder};
use remgpu_client::{Complex32, Complex64, f16};

use super::{Array, Column, Stored};

type File<'a> = NpyFile<&'a [u8]>;

/// Checks that the file holds one whole array of plain numbers. Booleans are to be read as `u8`.
pub(super) fn open(bytes: &[u8]) -> Result<(File<'_>, TypeStr)> {
    let (header, kind, data) = header::parse(bytes)?;
    let shape = header.shape();
    let expected =
        shape.iter().fold(kind.size_field(), |bytes, &extent| bytes.saturating_mul(extent));
    let found = data.len() as u64;
    ensure!(
        found >= expected,
        "it is cut short: shape {shape:?} needs {expected} bytes of data, and {found} are there"
    );
    ensure!(
        found == expected,
        "{} bytes follow its array; does it hold more than one?",
        found - expected
    );
    Ok((NpyFile::with_header(header, data), kind))
}

pub(super) fn read(bytes: &[u8], column: Option<Column<'_>>) -> Result<Array> {
    let (file, kind) = open(bytes)?;
    match (kind.type_char(), kind.size_field()) {
        (TypeChar::Float, 4) => typed::<f32>(file, column),
        (TypeChar::Float, 8) => typed::<f64>(file, column),
        (TypeChar::Complex, 8) => typed::<Complex32>(file, column),
        (TypeChar::Complex, 16) => typed::<Complex64>(file, column),
        (TypeChar::Float, 2) => widened(file, column, |value: f16| Some(value.into())),
        (TypeChar::Int, 1) => widened(file, column, integer::<i8>),
        (TypeChar::Int, 2) => widened(file, column, integer::<i16>),
        (TypeChar::Int, 4) => widened(file, column, integer::<i32>),
        (TypeChar::Int, 8) => widened(file, column, integer::<i64>),
        (TypeChar::Bool, 1) => widened(file, column, |flag: u8| integer(flag != 0)),
        (TypeChar::Uint, 1) => widened(file, column, integer::<u8>),
        (TypeChar::Uint, 2) => widened(file, column, integer::<u16>),
        (TypeChar::Uint, 4) => widened(file, column, integer::<u32>),
        (TypeChar::Uint, 8) => widened(file, column, integer::<u64>),
        _ => bail!("its type is {kind}; save floats, complex numbers or integers"),
    }
}

pub(super) fn write<T: npyz::AutoSerialize + Copy>(
    out: &mut dyn Write,
    values: &[T],
    shape: &[u64],
) -> Result<()> {
    let options = npyz::WriteOptions::<T>::new().default_dtype().shape(shape);
    let mut writer = options.writer(BufWriter::new(out)).begin_nd()?;
    writer.extend(values.iter().copied())?;
    Ok(writer.finish()?)
}

/// The same number as a float, if there is one.
#[allow(clippy::cast_possible_truncation, reason = "the float is whole, and within 2^64")]
fn integer<T: Into<i128>>(value: T) -> Option<f64> {
    let value = value.into();
    Some(value as f64).filter(|&float| float as i128 == value)
}

fn typed<T: Stored>(file: File<'_>, column: Option<Column<'_>>) -> Result<Array> {
    elements::<T>(file, column).map(|(values, shape)| Array::new(values, shape, true))
}

fn widened<T>(
    file: File<'_>,
    column: Option<Column<'_>>,
    widen: fn(T) -> Option<f64>,
) -> Result<Array>
where
    T: npyz::Deserialize + Copy,
{
    let (values, shape) = elements(file, column)?;
    let values = values.into_iter().map(widen).collect::<Option<Vec<_>>>();
    Ok(Array::new(
        values.context("it holds an integer that float64 cannot represent")?,
        shape,
        false,
    ))
}

/// The elements in C order, and their shape.
pub(super) fn elements<T: npyz::Deserialize + Copy>(
    file: File<'_>,
    column: Option<Column<'_>>,
) -> Result<(Vec<T>, Vec<u64>)> {
    let shape = file.shape().to_vec();
    let order = file.order();
    let extents =
        shape.iter().map(|&extent| usize::try_from(extent)).collect::<Result<Vec<_>, _>>()?;
    let mut values = file.into_vec::<T>()?;
    if order == Order::Fortran {
        let stored_at = |mut index: usize| {
            extents.iter().rev().fold(0, |position, extent| {
                let coordinate = index % extent;
                index /= extent;
                position * extent + coordinate
            })
        };
        values = (0..values.len()).map(|index| values[stored_at(index)]).collect();
    }
    match (column, &extents[..]) {
        (None, _) | (Some(Column { is_shared: true, .. }), [] | [_] | [_, 1]) => {
            Ok((values, shape))
        }
        (Some(Column { label, .. }), &[_, columns]) => {
            let number = label.parse().ok().filter(|number: &usize| (1..=columns).contains(number));
            let number = number
                .with_context(|| format!("it has columns 1 to {columns}, and no {label:?}"))?;
            Ok((values.into_iter().skip(number - 1).step_by(columns).collect(), vec![shape[0]]))
        }
        _ => bail!("--column needs two dimensions, but its shape is {shape:?}"),
    }
}
