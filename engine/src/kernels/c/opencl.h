// OpenCL's spelling of what the other headers use.
#pragma OPENCL FP_CONTRACT OFF
#if IS_DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
typedef ulong u64;
typedef long i64;

#define KERNEL(threads) __kernel __attribute__((reqd_work_group_size(threads, 1, 1))) void
#define FUNCTION static inline
#define GLOBAL __global
#define SHARED __local
#define SHARED_POINTER __local
#define THREAD ((int)get_local_id(0))
#define BLOCK ((u64)get_group_id(0))
#define BLOCKS ((u64)get_num_groups(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define NOT_A_NUMBER ((real)NAN)
#define GUARD_PARAMETER
#define GUARD()
#define LOAD_ONCE(from) (*(from))
