// rotg and rotmg on device elements, in one thread. cpu/givens.rs does the same on the host.
#if !IS_MODIFIED
FUNCTION real largest_part(elem x) { return fmax(fabs(real_part(x)), fabs(imag_part(x))); }
FUNCTION elem divided(elem x, real by) { return make(real_part(x) / by, imag_part(x) / by); }
FUNCTION real squared(elem x) { return real_part(x) * real_part(x) + imag_part(x) * imag_part(x); }

KERNEL(1) run(GUARD_PARAMETER MEMORY_REF(a), MEMORY_REF(b), MEMORY_REF(c), MEMORY_REF(s)) {
    GUARD();
    elem a = *AT(elem, a), b = *AT(elem, b);
    if (is_zero(b)) {
        *AT(elem, b) = *AT(elem, s) = make(ZERO, ZERO);
        *AT(real, c) = ONE;
        return;
    }
    real a_scale = largest_part(a), b_scale = largest_part(b), scale = fmax(a_scale, b_scale);
    elem a_unit = divided(a, scale), b_unit = divided(b, scale);
    real norm = sqrt(squared(a_unit) + squared(b_unit));
#if IS_COMPLEX
    elem phase = make(ONE, ZERO);
    real a_norm = ZERO;
    if (!is_zero(a)) {
        elem direction = divided(a, a_scale);
        real modulus = sqrt(squared(direction));
        phase = divided(direction, modulus);
        a_norm = modulus * (a_scale / scale);
    }
    *AT(elem, a) = scaled(scale, scaled(norm, phase));
    *AT(real, c) = a_norm / norm;
    *AT(elem, s) = divided(times(phase, conjugate(b_unit)), norm);
#else
    bool a_leads = a_scale > b_scale;
    norm = copysign(norm, a_leads ? a : b);
    real c = a == ZERO ? ZERO : a_unit / norm, s = b_unit / norm;
    *AT(real, a) = norm * scale;
    *AT(real, b) = a_leads ? s : c == ZERO ? ONE : ONE / c;
    *AT(real, c) = c;
    *AT(real, s) = s;
#endif
}
#else
#define GAMMA ((real)4096)
#define GIVE_UP(value) { \
    *AT(real, d1) = *AT(real, d2) = *AT(real, x1) = value; \
    param[0] = -ONE; \
    param[1] = param[2] = param[3] = param[4] = value; \
    return; \
}

FUNCTION real rescale(real* weight) {
    real limit = GAMMA * GAMMA, factor = ONE;
    for (; isfinite(*weight) && fabs(*weight) >= limit; factor *= GAMMA) *weight /= limit;
    for (; *weight != ZERO && fabs(*weight) <= ONE / limit; factor /= GAMMA) *weight *= limit;
    return factor;
}

KERNEL(1) run(GUARD_PARAMETER MEMORY_REF(d1), MEMORY_REF(d2), MEMORY_REF(x1), MEMORY_REF(y1), MEMORY_REF(param)) {
    GUARD();
    real d1 = *AT(real, d1), d2 = *AT(real, d2), x = *AT(real, x1), y = *AT(real, y1);
    GLOBAL real* param = AT(real, param);
    if (!(isfinite(d1) && isfinite(d2) && isfinite(x) && isfinite(y))) GIVE_UP(NOT_A_NUMBER)
    if (d1 < ZERO) GIVE_UP(ZERO)
    real p1 = d1 * x, p2 = d2 * y;
    if (p2 == ZERO) {
        param[0] = (real)-2;
        return;
    }

    bool keeps_order = fabs(p1 * x) > fabs(p2 * y);
    real h11 = keeps_order ? ONE : p1 / p2, h12 = keeps_order ? p2 / p1 : ONE;
    real h21 = keeps_order ? -y / x : -ONE, h22 = keeps_order ? ONE : x / y;
    real determinant = h11 * h22 - h12 * h21;
    if (keeps_order ? determinant <= ZERO : p2 * y < ZERO) GIVE_UP(ZERO)
    real first = (keeps_order ? d1 : d2) / determinant, second = (keeps_order ? d2 : d1) / determinant;

    real first_row = rescale(&first), second_row = rescale(&second);
    bool is_full = first_row != ONE || second_row != ONE;
    *AT(real, d1) = first;
    *AT(real, d2) = second;
    *AT(real, x1) = (keeps_order ? x : y) * determinant * first_row;
    param[0] = is_full ? -ONE : keeps_order ? ZERO : ONE;
    if (is_full || !keeps_order) { param[1] = h11 * first_row; param[4] = h22 * second_row; }
    if (is_full || keeps_order) { param[2] = h21 * second_row; param[3] = h12 * first_row; }
}
#endif
