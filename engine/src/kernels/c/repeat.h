// Counts an iteration of a CUDA graph's loop, and says whether there is another. CUDA only.
extern "C" __device__ __cudart_builtin__ void cudaGraphSetConditional(u64 handle, unsigned int value);

// As `Progress` in cuda/loops.rs.
typedef struct { u64 done, limit, is_tested; double low, high; } progress;

KERNEL(1) run(
#if CALCULATES
    CALCULATION_PARAMETERS,
#endif
    u64 handle, progress* state, char* watch, u64 is_double, u64* answer) {
  progress now = *state;
#if CALCULATES
  EACH_STEP(STEP)
#endif
  double value = !watch ? 0 : is_double ? *(double*)watch : *(float*)watch;
  state->done = ++now.done;
  if (now.done == now.limit || (now.is_tested && !(value > now.low && value < now.high))) {
    answer[0] = now.done;
    answer[1] = __double_as_longlong(value);
    cudaGraphSetConditional(handle, 0);
  }
}
