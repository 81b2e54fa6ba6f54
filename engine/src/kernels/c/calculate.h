// Scalar arithmetic, in one thread. cpu/calculate.rs does the same on the host.
FUNCTION elem truth(bool holds) { return make(holds ? ONE : ZERO, ZERO); }

// The cases are the variants of `Operator`, in order.
FUNCTION elem calculate(u64 operation, elem a, elem b) {
  switch ((int)operation) {
    case 0: return make(real_part(a) + real_part(b), imag_part(a) + imag_part(b));
    case 1: return make(real_part(a) - real_part(b), imag_part(a) - imag_part(b));
    case 2: return times(a, b);
    case 3: return over(a, b);
    case 4: return make(-real_part(a), -imag_part(a));
    case 5: return make(sqrt(real_part(a)), ZERO);
    case 6: return a;
    case 7: return truth(real_part(a) < real_part(b));
    case 8: return truth(real_part(a) <= real_part(b));
    default: return truth(real_part(a) == real_part(b) && imag_part(a) == imag_part(b));
  }
}

#define STEP_PARAMETERS(s) \
  , u64 operation##s COEFFICIENT_PARAMETERS(a##s, elem) COEFFICIENT_PARAMETERS(b##s, elem), PLACE(result##s)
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
