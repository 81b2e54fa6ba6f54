use std::any::Any;

use anyhow::{Result, ensure};
use remgpu_client::{Complex32, Complex64, Float};

/// The element types that BLAS takes, by their NumPy names.
#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Dtype {
    #[value(alias = "f32", alias = "s")]
    Float32,
    #[value(alias = "f64", alias = "d")]
    Float64,
    #[value(alias = "c")]
    Complex64,
    #[value(alias = "z")]
    Complex128,
}

impl Dtype {
    pub fn name(self) -> String {
        crate::output::word(self)
    }

    pub fn is_complex(self) -> bool {
        matches!(self, Self::Complex64 | Self::Complex128)
    }
}

/// An element type that files can hold.
pub trait Stored: Float + npyz::AutoSerialize + npyz::Deserialize {
    const DTYPE: Dtype;

    /// The shortest text that reads back as the same value, in a form that NumPy also reads.
    fn text(&self) -> String;

    /// Rounds, but refuses to drop an imaginary part or to overflow.
    fn from_number(Complex64 { re, im }: Complex64) -> Result<Self> {
        let (rounded, name) = (Self::from_parts(re, im), || Self::DTYPE.name());
        let (real, imag) = rounded.to_parts();
        ensure!(
            imag.is_some() || im == 0.0,
            "{} is complex, but the type is {}",
            Complex64::new(re, im).text(),
            name()
        );
        for (given, kept) in [(re, real), (im, imag.unwrap_or(0.0))] {
            ensure!(given.is_finite() == kept.is_finite(), "{given:e} does not fit in {}", name());
        }
        Ok(rounded)
    }
}

macro_rules! stored {
    ($($real:ty: $real_name:ident, $complex:ty: $complex_name:ident;)*) => {$(
        impl Stored for $real {
            const DTYPE: Dtype = Dtype::$real_name;

            fn text(&self) -> String {
                format!("{self:?}").trim_end_matches(".0").to_lowercase()
            }
        }

        impl Stored for $complex {
            const DTYPE: Dtype = Dtype::$complex_name;

            fn text(&self) -> String {
                let imag = self.im.text();
                format!("{}{}{imag}j", self.re.text(), if imag.starts_with('-') { "" } else { "+" })
            }
        }
    )*};
}

stored! {
    f32: Float32, Complex32: Complex64;
    f64: Float64, Complex64: Complex128;
}

/// Numbers from a file, in C order.
pub struct Array {
    pub shape: Vec<u64>,
    pub dtype: Dtype,
    /// The file itself named this type. Text and integers can become any.
    pub is_typed: bool,
    /// A `Vec` of `dtype`.
    values: Box<dyn Any>,
}

impl Array {
    pub fn new<T: Stored>(values: Vec<T>, shape: Vec<u64>, is_typed: bool) -> Self {
        Self { shape, dtype: T::DTYPE, is_typed, values: Box::new(values) }
    }

    pub fn into_vec<T: Stored>(self) -> Result<Vec<T>> {
        fn convert<S: Stored, T: Stored>(values: &dyn Any) -> Result<Vec<T>> {
            let parts =
                values.downcast_ref::<Vec<S>>().into_iter().flatten().map(|value| value.to_parts());
            parts
                .map(|(real, imag)| T::from_number(Complex64::new(real, imag.unwrap_or(0.0))))
                .collect()
        }
        match (self.values.downcast(), self.dtype) {
            (Ok(same), _) => Ok(*same),
            (Err(values), Dtype::Float32) => convert::<f32, T>(&*values),
            (Err(values), Dtype::Float64) => convert::<f64, T>(&*values),
            (Err(values), Dtype::Complex64) => convert::<Complex32, T>(&*values),
            (Err(values), Dtype::Complex128) => convert::<Complex64, T>(&*values),
        }
    }
}
