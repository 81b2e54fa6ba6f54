//! What `clGetDeviceInfo` says: the real device's answers, less what the driver cannot honour.

use std::collections::BTreeMap;

use opencl_sys::*;

use crate::ffi::{Handle, Info};
use crate::platform::{self, versioned};

/// Those that only a kernel's source, a build's options or a query can see.
const EXTENSIONS: &[&str] = &[
    "cl_khr_3d_image_writes",
    "cl_khr_byte_addressable_store",
    "cl_khr_device_uuid",
    "cl_khr_extended_bit_ops",
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_global_int32_base_atomics",
    "cl_khr_global_int32_extended_atomics",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
    "cl_khr_local_int32_base_atomics",
    "cl_khr_local_int32_extended_atomics",
    "cl_nv_compiler_options",
    "cl_nv_device_attribute_query",
    "cl_nv_pragma_unroll",
];

/// OpenCL C 3.0's names for what OpenCL 1.2 has too.
const FEATURES: &[&str] = &[
    "__opencl_c_3d_image_writes",
    "__opencl_c_fp16",
    "__opencl_c_fp64",
    "__opencl_c_images",
    "__opencl_c_int64",
];

/// Queries that say "none" with a 0 of four bytes, of eight bytes, and with an empty list.
const ABSENT_SMALL: &[u32] = &[
    CL_DEVICE_HOST_UNIFIED_MEMORY,
    CL_DEVICE_PARTITION_MAX_SUB_DEVICES,
    CL_DEVICE_IMAGE_PITCH_ALIGNMENT,
    CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT,
    CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS,
    CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE,
    CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE,
    CL_DEVICE_MAX_ON_DEVICE_QUEUES,
    CL_DEVICE_MAX_ON_DEVICE_EVENTS,
    CL_DEVICE_PIPE_SUPPORT,
    CL_DEVICE_MAX_PIPE_ARGS,
    CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS,
    CL_DEVICE_PIPE_MAX_PACKET_SIZE,
    CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT,
    CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT,
    CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT,
    CL_DEVICE_MAX_NUM_SUB_GROUPS,
    CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS,
    CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT,
    CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT,
    CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT,
];
const ABSENT_LARGE: &[u32] = &[
    CL_DEVICE_PARTITION_PROPERTIES,
    CL_DEVICE_PARTITION_AFFINITY_DOMAIN,
    CL_DEVICE_PARTITION_TYPE,
    CL_DEVICE_SVM_CAPABILITIES,
    CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES,
    CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES,
    CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE,
    CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE,
];
const ABSENT_LISTS: &[u32] = &[CL_DEVICE_ILS_WITH_VERSION, CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION];

/// What the specification has a driver say that has passed no conformance test.
const NO_CONFORMANCE: &str = "v0000-01-01-00";
/// The server keeps this much of what kernels print.
const PRINTF_BYTES: usize = 1 << 20;
const VERSION_1_0: u32 = 1 << 22;

pub(super) fn honoured(real: BTreeMap<u32, Vec<u8>>) -> BTreeMap<u32, Info> {
    let mut answers: BTreeMap<_, _> =
        real.into_iter().map(|(query, bytes)| (query, Info(bytes))).collect();
    // A device of OpenCL 1.2 does not know these two.
    let one = [(CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, Info::from(1usize))];
    let languages = (0..3).map(|minor| versioned("OpenCL C", VERSION_1_0 | minor << 12));
    for (query, answer) in
        one.into_iter().chain([(CL_DEVICE_OPENCL_C_ALL_VERSIONS, languages.collect())])
    {
        answers.entry(query).or_insert(answer);
    }
    let own = own_answers(&answers);
    answers.extend(own);
    answers.extend(ABSENT_SMALL.iter().map(|&query| (query, 0u32.into())));
    answers.extend(ABSENT_LARGE.iter().map(|&query| (query, 0u64.into())));
    answers.extend(ABSENT_LISTS.iter().map(|&query| (query, Info(Vec::new()))));
    answers
}

fn own_answers(real: &BTreeMap<u32, Info>) -> Vec<(u32, Info)> {
    let bytes = |query| real.get(&query).map_or(&[][..], |answer: &Info| &answer.0);
    let text = |query| String::from_utf8_lossy(bytes(query)).trim_end_matches('\0').to_owned();

    let offered = text(CL_DEVICE_EXTENSIONS);
    let extensions = Vec::from_iter(offered.split(' ').filter(|name| EXTENSIONS.contains(name)));
    let features = bytes(CL_DEVICE_OPENCL_C_FEATURES).chunks(size_of::<cl_name_version>());
    let is_kept = |entry: &&[u8]| {
        let name =
            entry.get(size_of::<u32>()..).and_then(|name| name.split(|&byte| byte == 0).next());
        FEATURES.iter().any(|feature| Some(feature.as_bytes()) == name)
    };
    let language = text(CL_DEVICE_OPENCL_C_VERSION);
    // OpenCL C 2.0 needs all that is optional in 3.0.
    let language = if language.starts_with("OpenCL C 1.") { &language } else { "OpenCL C 1.2 " };
    let least_atomics = CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP;
    let queues = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;
    vec![
        (CL_DEVICE_PLATFORM, platform::handle().into()),
        (CL_DEVICE_PARENT_DEVICE, Handle::NULL.into()),
        (CL_DEVICE_REFERENCE_COUNT, 1u32.into()),
        (CL_DEVICE_VERSION, platform::VERSION.into()),
        (CL_DEVICE_NUMERIC_VERSION, platform::NUMERIC_VERSION.into()),
        (CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED, NO_CONFORMANCE.into()),
        (CL_DEVICE_OPENCL_C_VERSION, language.into()),
        (CL_DEVICE_OPENCL_C_FEATURES, Info(features.filter(is_kept).flatten().copied().collect())),
        (CL_DEVICE_EXTENSIONS, extensions.join(" ").as_str().into()),
        (
            CL_DEVICE_EXTENSIONS_WITH_VERSION,
            extensions.iter().map(|name| versioned(name, VERSION_1_0)).collect(),
        ),
        (CL_DEVICE_EXECUTION_CAPABILITIES, CL_EXEC_KERNEL.into()),
        (CL_DEVICE_QUEUE_ON_HOST_PROPERTIES, queues.into()),
        (CL_DEVICE_BUILT_IN_KERNELS, "".into()),
        (CL_DEVICE_IL_VERSION, "".into()),
        (CL_DEVICE_PRINTF_BUFFER_SIZE, PRINTF_BYTES.into()),
        (CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES, least_atomics.into()),
        (
            CL_DEVICE_ATOMIC_FENCE_CAPABILITIES,
            (least_atomics | CL_DEVICE_ATOMIC_ORDER_ACQ_REL).into(),
        ),
    ]
}
