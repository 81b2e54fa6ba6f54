// The types `real` and `elem`, and arithmetic on them.
#if IS_DOUBLE
typedef double real;
#else
typedef float real;
#endif
#define ZERO ((real)0)
#define ONE ((real)1)

#if IS_COMPLEX
typedef struct { real re, im; } elem;
FUNCTION elem make(real re, real im) { elem x = {re, im}; return x; }
FUNCTION real real_part(elem x) { return x.re; }
FUNCTION real imag_part(elem x) { return x.im; }
FUNCTION real size_of(elem x) { return fabs(x.re) + fabs(x.im); }
FUNCTION elem times(elem a, elem x) {
    return make(fma(a.re, x.re, -(a.im * x.im)), fma(a.re, x.im, a.im * x.re));
}
FUNCTION elem times_plus(elem a, elem x, elem y) {
    return make(fma(a.re, x.re, fma(-a.im, x.im, y.re)), fma(a.re, x.im, fma(a.im, x.re, y.im)));
}
// Smith's method, which does not square the divisor's parts.
FUNCTION elem over(elem x, elem d) {
    bool is_tall = fabs(d.im) > fabs(d.re);
    if (is_tall) x = make(x.im, -x.re), d = make(d.im, -d.re);
    real ratio = d.im == ZERO ? ZERO : d.im / d.re, scale = fma(d.im, ratio, d.re);
    return make(fma(x.im, ratio, x.re) / scale, fma(-x.re, ratio, x.im) / scale);
}
#else
typedef real elem;
FUNCTION elem over(elem x, elem d) { return x / d; }
FUNCTION elem make(real re, real im) { return re; }
FUNCTION real real_part(elem x) { return x; }
FUNCTION real imag_part(elem x) { return ZERO; }
FUNCTION real size_of(elem x) { return fabs(x); }
FUNCTION elem times(elem a, elem x) { return a * x; }
FUNCTION elem times_plus(elem a, elem x, elem y) { return fma(a, x, y); }
#endif

FUNCTION bool is_zero(elem x) { return real_part(x) == ZERO && imag_part(x) == ZERO; }
FUNCTION elem conjugate(elem x) { return make(real_part(x), -imag_part(x)); }
FUNCTION elem scaled(real a, elem x) { return make(a * real_part(x), a * imag_part(x)); }
FUNCTION elem scaled_plus(real a, elem x, elem y) {
    return make(fma(a, real_part(x), real_part(y)), fma(a, imag_part(x), imag_part(y)));
}

// A reference arrives as a pointer and a byte offset, since OpenCL cannot pass their sum.
#define MEMORY_REF(name) GLOBAL char* name##_memory, u64 name##_offset
#define AT(type, name) ((GLOBAL type*)(name##_memory + name##_offset))
