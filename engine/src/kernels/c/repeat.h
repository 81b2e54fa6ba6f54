// Counts an iteration of a graph, and tests whether it is the last. CUDA only.

// As `Progress` in cuda/loops.rs.
typedef struct { u64 has_stopped, had_stopped, done, limit, is_tested; double low, high; } progress;

KERNEL(1) run(GUARD_PARAMETER
#if CALCULATES
    CALCULATION_PARAMETERS,
#endif
    progress* state, char* watch, u64 is_double, u64* answer) {
  progress now = *state;
  if (now.has_stopped) {
    state->had_stopped = 1;
    return;
  }
#if CALCULATES
  EACH_STEP(STEP)
#endif
  double value = !watch ? 0 : is_double ? *(double*)watch : *(float*)watch;
  state->done = ++now.done;
  if (now.done == now.limit || (now.is_tested && !(value > now.low && value < now.high))) {
    state->has_stopped = 1;
    answer[0] = now.done;
    answer[1] = __double_as_longlong(value);
  }
}
