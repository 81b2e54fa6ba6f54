//! NVIDIA's libraries, as far as both ends must tell them apart.

/// A library whose functions a worker calls.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Library {
    Driver,
    Cublas,
    CublasLt,
    Cudnn,
    Cufft,
    Curand,
    Cusolver,
    Cusparse,
}

impl Library {
    /// All but the driver, which every worker has.
    pub const OPTIONAL: [Self; 7] = [
        Self::CublasLt,
        Self::Cublas,
        Self::Cudnn,
        Self::Cufft,
        Self::Curand,
        Self::Cusolver,
        Self::Cusparse,
    ];

    /// The one that has a function. Each library's functions start with its stem.
    pub fn of_function(name: &str) -> Self {
        let mut optional = Self::OPTIONAL.into_iter();
        optional.find(|library| name.starts_with(library.stem())).unwrap_or(Self::Driver)
    }

    /// Its file is `lib{stem}.so.{major}`.
    pub fn stem(self) -> &'static str {
        match self {
            Self::Driver => "cuda",
            Self::Cublas => "cublas",
            Self::CublasLt => "cublasLt",
            Self::Cudnn => "cudnn",
            Self::Cufft => "cufft",
            Self::Curand => "curand",
            Self::Cusolver => "cusolver",
            Self::Cusparse => "cusparse",
        }
    }

    /// The library and the major version that a file's name stands for, as in `libcudnn.so.9`.
    pub fn of_file(name: &str) -> Option<(Self, u32)> {
        let (stem, major) = name.strip_prefix("lib")?.split_once(".so.")?;
        let library = Self::OPTIONAL.into_iter().find(|library| library.stem() == stem)?;
        Some((library, major.parse().ok()?))
    }

    /// Its status for an argument that is wrong.
    pub fn invalid_value(self) -> i32 {
        match self {
            Self::Driver => 1,
            Self::Cublas | Self::CublasLt => 7,
            Self::Cudnn => 2000,
            Self::Cufft => 4,
            Self::Curand => 104,
            Self::Cusolver | Self::Cusparse => 3,
        }
    }

    /// Its status for something that it cannot do.
    pub fn not_supported(self) -> i32 {
        match self {
            Self::Driver => 801,
            Self::Cublas | Self::CublasLt => 15,
            Self::Cudnn => 3000,
            Self::Cufft => 16,
            Self::Curand => 204,
            Self::Cusolver => 9,
            Self::Cusparse => 10,
        }
    }

    /// Its status for a device that has failed.
    pub fn execution_failed(self) -> i32 {
        match self {
            Self::Driver => 999,
            Self::Cublas | Self::CublasLt => 13,
            Self::Cudnn => 5000,
            Self::Cufft | Self::Cusolver | Self::Cusparse => 6,
            Self::Curand => 202,
        }
    }

    /// Whether the same call would always get this status. Running out of memory, for one, passes.
    pub fn is_repeatable(self, status: i32) -> bool {
        // cuDNN has a range of statuses for each of the two refusals.
        let is_refusal = self == Self::Cudnn && (2000..4000).contains(&status);
        status == 0
            || is_refusal
            || status == self.invalid_value()
            || status == self.not_supported()
    }
}
