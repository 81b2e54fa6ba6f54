//! The C headers that CUDA source habitually includes. NVRTC comes with none, and the host's own do
//! not compile for a device.

use std::path::PathBuf;

/// Each header's name and text. NVRTC provides `assert` and `bool` by itself.
const STANDARD: &[(&str, &str)] = &[
    ("assert.h", ""),
    ("float.h", include_str!("float.h")),
    ("inttypes.h", include_str!("inttypes.h")),
    ("limits.h", include_str!("limits.h")),
    ("math.h", include_str!("math.h")),
    ("stdbool.h", ""),
    ("stddef.h", include_str!("stddef.h")),
    ("stdint.h", include_str!("stdint.h")),
    ("stdio.h", include_str!("stdio.h")),
    ("stdlib.h", include_str!("stdlib.h")),
    ("string.h", include_str!("string.h")),
    ("cassert", ""),
    ("cfloat", "#include <float.h>\n"),
    ("cinttypes", "#include <inttypes.h>\n"),
    ("climits", "#include <limits.h>\n"),
    ("cmath", "#include <math.h>\n"),
    ("cstddef", "#include <stddef.h>\n"),
    ("cstdint", "#include <stdint.h>\n"),
    ("cstdio", "#include <stdio.h>\n"),
    ("cstdlib", "#include <stdlib.h>\n"),
    ("cstring", "#include <string.h>\n"),
    // The toolkit's declares the host's functions, which NVRTC refuses.
    ("cuda.h", "#include <stdint.h>\n"),
    ("remgpu/libcudacxx.h", include_str!("libcudacxx.h")),
];

/// What a kernel needs of these is built into NVRTC, so they can be empty on a host with no toolkit.
const RUNTIME: &[&str] = &["cuda_runtime.h", "cuda_runtime_api.h", "device_launch_parameters.h"];

/// The names and texts to give NVRTC, on a host whose toolkit has these directories of headers.
pub(super) fn beside(toolkit: &[PathBuf]) -> Vec<(&'static str, &'static str)> {
    let is_installed = |name: &str| toolkit.iter().any(|directory| directory.join(name).is_file());
    let missing = RUNTIME.iter().filter(|name| !is_installed(name)).map(|&name| (name, ""));
    STANDARD.iter().copied().chain(missing).collect()
}
