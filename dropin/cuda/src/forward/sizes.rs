//! The sizes of CUDA's types, by their numbers in library_types.h, cublas_api.h and cudnn_graph.h.

/// Of a `cudaDataType`. Types of less than a byte count as one.
pub fn of_type(data_type: u32) -> u64 {
    match data_type {
        5 | 25 | 27 => 16,
        1 | 4 | 11 | 13 | 24 | 26 => 8,
        0 | 6 | 10 | 12 | 15 | 21 | 23 => 4,
        2 | 7 | 9 | 14 | 20 | 22 => 2,
        _ => 1,
    }
}

/// 2 for a complex `cudaDataType`.
pub fn parts(data_type: u32) -> u64 {
    let is_complex = matches!(data_type, 4..=7 | 9 | 11 | 13 | 15 | 17 | 19 | 21 | 23 | 25 | 27);
    1 + u64::from(is_complex)
}

/// Of a real scalar for a `cublasComputeType_t`, or for the `cudaDataType` that older programs give.
pub fn of_compute_type(compute_type: u32) -> u64 {
    match compute_type {
        2 | 64 | 65 => 2,
        1 | 5 | 70 | 71 | 79 => 8,
        _ => 4,
    }
}

/// Of an element of a `cudnnDataType_t`.
pub fn of_tensor_type(data_type: u32) -> u64 {
    match data_type {
        8 => 32,
        21 => 16,
        1 | 10 | 20 => 8,
        0 | 4 | 5 | 7 | 14 | 19 => 4,
        2 | 9 => 2,
        _ => 1,
    }
}

/// cuDNN scales tensors of doubles by a double, and all others by a float.
pub fn of_tensor_scalar(data_type: u32) -> u64 {
    if data_type == 1 { 8 } else { 4 }
}
