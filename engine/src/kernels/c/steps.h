// What each routine does to one element. Routines of one vector get it as both x and y.
FUNCTION void step_axpy(elem* x, elem* y, elem alpha) {
    if (!is_zero(alpha)) *y = times_plus(alpha, *x, *y);
}

FUNCTION void step_copy(elem* x, elem* y) { *y = *x; }

FUNCTION void step_swap(elem* x, elem* y) {
    elem old = *x;
    *x = *y;
    *y = old;
}

FUNCTION void step_multiply(elem* x, elem* y) { *y = times(*y, *x); }

FUNCTION void step_divide(elem* x, elem* y) { *y = over(*y, *x); }

FUNCTION void step_divide_reversed(elem* x, elem* y) { *y = over(*x, *y); }

FUNCTION void step_scal(elem* x, elem* y, elem alpha) { *x = times(alpha, *x); }

FUNCTION void step_scal_by_real(elem* x, elem* y, real alpha) { *x = scaled(alpha, *x); }

FUNCTION void step_rot(elem* x, elem* y, real c, elem s) {
    elem old = *x;
    *x = scaled_plus(c, old, times(s, *y));
    *y = scaled_plus(c, *y, times(scaled(-ONE, conjugate(s)), old));
}

FUNCTION void transform(elem* x, elem* y, real h11, real h21, real h12, real h22) {
    elem old = *x;
    *x = scaled_plus(h11, old, scaled(h12, *y));
    *y = scaled_plus(h22, *y, scaled(h21, old));
}

FUNCTION void step_rot_by_real(elem* x, elem* y, real c, real s) { transform(x, y, c, -s, s, c); }

FUNCTION void step_rotm(elem* x, elem* y, real flag, real h11, real h21, real h12, real h22) {
    bool unit_diagonal = flag == ZERO, unit_corners = !(flag <= ZERO);
    if (flag != (real)-2) {
        transform(x, y, unit_diagonal ? ONE : h11, unit_corners ? -ONE : h21,
                  unit_corners ? ONE : h12, unit_diagonal ? ONE : h22);
    }
}
