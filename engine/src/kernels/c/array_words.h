// Values as 64-bit words, and their way from and to memory. array/word.rs does the same.
typedef u64 word;
#define TOP_BIT ((u64)1 << 63)

#ifdef __CUDACC_RTC__
#define HAS_DOUBLE 1
FUNCTION float as_SINGLE(word x) { return __uint_as_float((unsigned)x); }
FUNCTION word of_SINGLE(float x) { return __float_as_uint(x); }
FUNCTION double as_DOUBLE(word x) { return __longlong_as_double((i64)x); }
FUNCTION word of_DOUBLE(double x) { return (word)__double_as_longlong(x); }
FUNCTION float from_half(unsigned short bits) {
    float x;
    asm("{ .reg .f16 h; mov.b16 h, %1; cvt.f32.f16 %0, h; }" : "=f"(x) : "h"(bits));
    return x;
}
FUNCTION unsigned short to_half(float x) {
    unsigned short bits;
    asm("{ .reg .f16 h; cvt.rn.f16.f32 h, %1; mov.b16 %0, h; }" : "=h"(bits) : "f"(x));
    return bits;
}
#else
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define HAS_DOUBLE 1
FUNCTION double as_DOUBLE(word x) { return as_double(x); }
FUNCTION word of_DOUBLE(double x) { return as_ulong(x); }
#else
#define HAS_DOUBLE 0
#endif
FUNCTION float as_SINGLE(word x) { return as_float((uint)x); }
FUNCTION word of_SINGLE(float x) { return as_uint(x); }
FUNCTION float from_half(ushort bits) { return vload_half(0, (const half*)&bits); }
FUNCTION ushort to_half(float x) {
    ushort bits;
    vstore_half_rte(x, 0, (half*)&bits);
    return bits;
}
#endif

#if HAS_DOUBLE
#define IF_DOUBLE(text) text
#else
#define IF_DOUBLE(text)
#endif

#define as_SIGNED(x) ((i64)(x))
#define of_SIGNED(x) ((word)(x))
#define as_UNSIGNED(x) (x)
#define of_UNSIGNED(x) ((word)(x))

// The word for an element whose bytes are the low ones of `bits`.
FUNCTION word widen(int type, word bits) {
    switch (type) {
    case BOOL: return bits != 0;
    case INT8: return (word)(i64)(signed char)bits;
    case INT16: return (word)(i64)(short)bits;
    case INT32: return (word)(i64)(int)bits;
    case UINT8: return (unsigned char)bits;
    case UINT16: return (unsigned short)bits;
    case UINT32: return (unsigned)bits;
    case FLOAT16: return of_SINGLE(from_half((unsigned short)bits));
    case BFLOAT16: return bits << 16;
    }
    return bits;
}

FUNCTION float to_single(int class_, word x) {
    IF_DOUBLE(if (class_ == DOUBLE) return (float)as_DOUBLE(x);)
    return class_ == SINGLE ? as_SINGLE(x) : class_ == SIGNED ? (float)(i64)x : (float)x;
}

// A float as an integer type, before that is narrowed. C leaves the cases at the edges open.
#define TRUNCATED(a, type)                                   \
    (type == BOOL ? (word)(a != 0)                           \
     : a != a ? (word)0                                      \
     : type == UINT64 && a >= 0x1p64f ? ~(word)0             \
     : type == UINT64 && a > 0 ? (word)a                     \
     : a >= 0x1p63f ? TOP_BIT - 1                            \
     : a <= -0x1p63f ? TOP_BIT : (word)(i64)a)

FUNCTION word convert(int class_, int type, word x) {
    if (type == FLOAT32) return of_SINGLE(to_single(class_, x));
    if (type == FLOAT16) return widen(FLOAT16, to_half(to_single(class_, x)));
    if (type == BFLOAT16) {
        float a = to_single(class_, x);
        word bits = of_SINGLE(a);
        return (a != a ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) & 0xffff0000;
    }
#if HAS_DOUBLE
    if (type == FLOAT64) {
        if (class_ == DOUBLE) return x;
        if (class_ == SINGLE) return of_DOUBLE(as_SINGLE(x));
        return of_DOUBLE(class_ == SIGNED ? (double)(i64)x : (double)x);
    }
    if (class_ == DOUBLE) x = TRUNCATED(as_DOUBLE(x), type);
#endif
    if (class_ == SINGLE) x = TRUNCATED(as_SINGLE(x), type);
    return widen(type, x);
}

FUNCTION int size_of(int type) {
    return (int)(SIZES >> 4 * type & 15);
}

FUNCTION word load(int type, GLOBAL char* memory, i64 at) {
    switch (size_of(type)) {
    case 1: return widen(type, ((GLOBAL unsigned char*)memory)[at]);
    case 2: return widen(type, ((GLOBAL unsigned short*)memory)[at]);
    case 4: return widen(type, ((GLOBAL unsigned*)memory)[at]);
    }
    return ((GLOBAL word*)memory)[at];
}

FUNCTION void store(int class_, int type, GLOBAL char* memory, i64 at, word x) {
    x = convert(class_, type, x);
    if (type == FLOAT16) x = to_half(as_SINGLE(x));
    if (type == BFLOAT16) x >>= 16;
    switch (size_of(type)) {
    case 1: ((GLOBAL unsigned char*)memory)[at] = (unsigned char)x; break;
    case 2: ((GLOBAL unsigned short*)memory)[at] = (unsigned short)x; break;
    case 4: ((GLOBAL unsigned*)memory)[at] = (unsigned)x; break;
    default: ((GLOBAL word*)memory)[at] = x;
    }
}

// The rest are named in the table of functions. array/formulas.rs has their twins.
FUNCTION i64 floor_divide(i64 a, i64 b) {
    if (b == 0) return 0;
    if (b == -1) return (i64)(0 - (u64)a);
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

FUNCTION u64 power(u64 base, u64 exponent) {
    u64 result = 1;
    for (; exponent; exponent >>= 1, base *= base)
        if (exponent & 1) result *= base;
    return result;
}

FUNCTION u64 ordered(word bits, int bytes) {
    word top = bits << (64 - 8 * bytes);
    return top >> 63 ? ~top : top | TOP_BIT;
}

FUNCTION u64 philox(u64 counter, u64 key) {
    unsigned w0 = (unsigned)counter, w1 = (unsigned)(counter >> 32), w2 = 0, w3 = 0;
    unsigned k0 = (unsigned)key, k1 = (unsigned)(key >> 32);
    for (int turn = 0; turn < 10; turn++) {
        u64 first = (u64)w0 * 0xd2511f53u, second = (u64)w2 * 0xcd9e8d57u;
        w0 = (unsigned)(second >> 32) ^ w1 ^ k0;
        w1 = (unsigned)second;
        w2 = (unsigned)(first >> 32) ^ w3 ^ k1;
        w3 = (unsigned)first;
        k0 += 0x9e3779b9u;
        k1 += 0xbb67ae85u;
    }
    return w0 | (u64)w1 << 32;
}
