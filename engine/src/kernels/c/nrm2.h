// Sums of squares on three scales, after Blue (1978). NaN lands in `medium`, infinity in `big`.
typedef struct { real small, medium, big; } partial;

FUNCTION partial empty() { partial sum = {ZERO, ZERO, ZERO}; return sum; }

FUNCTION void add_part(partial* sum, real x) {
    bool is_big = fabs(x) > BIG_ABOVE, is_small = fabs(x) < SMALL_BELOW;
    real down = x * BIG_SCALE, up = x * SMALL_SCALE;
    if (is_big) sum->big = fma(down, down, sum->big);
    if (is_small) sum->small = fma(up, up, sum->small);
    if (!is_big && !is_small) sum->medium = fma(x, x, sum->medium);
}

FUNCTION void add(partial* sum, elem x) {
    add_part(sum, real_part(x));
    if (IS_COMPLEX) add_part(sum, imag_part(x));
}

FUNCTION partial merge(partial a, partial b) {
    partial sum = {a.small + b.small, a.medium + b.medium, a.big + b.big};
    return sum;
}

FUNCTION void finish(partial sum, GLOBAL char* result) {
    real norm;
    if (sum.big > ZERO) norm = sqrt(sum.big + sum.medium * BIG_SCALE * BIG_SCALE) * (ONE / BIG_SCALE);
    else if (sum.medium == ZERO) norm = sqrt(sum.small) * (ONE / SMALL_SCALE);
    else norm = sqrt(sum.medium + sum.small * (ONE / SMALL_SCALE) * (ONE / SMALL_SCALE));
    *(GLOBAL real*)result = norm;
}
