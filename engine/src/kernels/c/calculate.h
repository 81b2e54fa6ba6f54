// Scalar arithmetic, in one thread. cpu/calculate.rs does the same on the host.
FUNCTION elem truth(bool holds) { return make(holds ? ONE : ZERO, ZERO); }

// `CASES` has one for each `Operator`.
FUNCTION elem calculate(u64 operation, elem a, elem b) {
  switch ((int)operation) { CASES }
  return make(NOT_A_NUMBER, NOT_A_NUMBER);
}

#define STEP_PARAMETERS(s) \
  , u64 operation##s COEFFICIENT_PARAMETERS(a##s, elem) COEFFICIENT_PARAMETERS(b##s, elem), MEMORY_REF(result##s)
#define STEP(s) \
  if (s < count) { \
    COEFFICIENT_SETUP(a##s, elem) \
    COEFFICIENT_SETUP(b##s, elem) \
    *AT(elem, result##s) = calculate(operation##s, ka##s, kb##s); \
  }

#define CALCULATION_PARAMETERS u64 count EACH_STEP(STEP_PARAMETERS)

#if !REPEATS
KERNEL(1) run(GUARD_PARAMETER CALCULATION_PARAMETERS) {
  GUARD();
  EACH_STEP(STEP)
}
#endif
