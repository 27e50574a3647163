// The part of CUDA's half-precision API that kernels use. Each operation works in double and rounds once.
#pragma once

struct __half {
    unsigned short bits;
    __half() = default;
    __half(double value);
    template <typename T> explicit operator T() const;
};
struct alignas(4) __half2 { __half x, y; };

inline float __half2float(__half value) {
    const int exponent = value.bits >> 10 & 31, fraction = value.bits & 1023;
    const double size = exponent == 31 ? (fraction ? __builtin_nan("") : __builtin_inf())
                        : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                       : ldexp(fraction, -24);
    return static_cast<float>(value.bits >> 15 ? -size : size);
}

inline __half __double2half(double value) {
    const double size = fabs(value);
    int bits = size != size ? 0x7fff : 0x7c00;
    if (size < 65520) {
        int exponent = 1;
        while (size >= ldexp(2048, exponent - 25)) ++exponent;
        // The leading digit, or a carry out of the fraction, adds one to the exponent's field.
        bits = ((exponent - 1) << 10) + static_cast<int>(rint(ldexp(size, 25 - exponent)));
    }
    return host_bitcast<__half>(bits | (__builtin_signbit(value) ? 0x8000 : 0));
}
inline __half::__half(double value) : bits(__double2half(value).bits) {}
template <typename T> inline __half::operator T() const { return static_cast<T>(__half2float(*this)); }
inline __half __float2half(float value) { return __double2half(value); }

inline __half2 __halves2half2(__half low, __half high) { return {low, high}; }
inline __half __low2half(__half2 pair) { return pair.x; }
inline __half __high2half(__half2 pair) { return pair.y; }

#define HOST_UNARY(single, pair, result) \
    inline __half single(__half a) { const float x = __half2float(a); return __double2half(result); } \
    inline __half2 pair(__half2 a) { return {single(a.x), single(a.y)}; }
HOST_UNARY(__hneg, __hneg2, -x)
HOST_UNARY(__habs, __habs2, fabsf(x))
HOST_UNARY(hfloor, h2floor, floorf(x))
HOST_UNARY(hceil, h2ceil, ceilf(x))
HOST_UNARY(htrunc, h2trunc, truncf(x))
HOST_UNARY(hrint, h2rint, rintf(x))
HOST_UNARY(hsqrt, h2sqrt, sqrtf(x))
HOST_UNARY(hexp, h2exp, expf(x))
HOST_UNARY(hlog, h2log, logf(x))
HOST_UNARY(hrsqrt, h2rsqrt, rsqrtf(x))
HOST_UNARY(hexp2, h2exp2, exp2f(x))
HOST_UNARY(hlog2, h2log2, log2f(x))
HOST_UNARY(hsin, h2sin, sinf(x))
HOST_UNARY(hcos, h2cos, cosf(x))
HOST_UNARY(htanh, h2tanh, tanhf(x))
HOST_UNARY(operator-, operator-, -x)

#define HOST_BINARY(single, pair, result) \
    inline __half single(__half a, __half b) { \
        const double x = __half2float(a), y = __half2float(b); \
        return __double2half(result); \
    } \
    inline __half2 pair(__half2 a, __half2 b) { return {single(a.x, b.x), single(a.y, b.y)}; }
HOST_BINARY(__hadd, __hadd2, x + y)
HOST_BINARY(__hsub, __hsub2, x - y)
HOST_BINARY(__hmul, __hmul2, x * y)
HOST_BINARY(__hdiv, __h2div, x / y)
HOST_BINARY(operator+, operator+, x + y)
HOST_BINARY(operator-, operator-, x - y)
HOST_BINARY(operator*, operator*, x * y)
HOST_BINARY(operator/, operator/, x / y)
#define HOST_COMPOUND(symbol) \
    inline __half& operator symbol##=(__half& a, __half b) { return a = a symbol b; } \
    inline __half2& operator symbol##=(__half2& a, __half2 b) { return a = a symbol b; }
HOST_COMPOUND(+) HOST_COMPOUND(-) HOST_COMPOUND(*) HOST_COMPOUND(/)
HOST_BINARY(__hmin, __hmin2, fmin(x, y))
HOST_BINARY(__hmax, __hmax2, fmax(x, y))

inline __half __hfma(__half a, __half b, __half c) {
    return __double2half(fma(__half2float(a), __half2float(b), __half2float(c)));
}
// In CUDA the operands convert to float by themselves.
inline float fma(__half a, __half b, __half c) { return fmaf(__half2float(a), __half2float(b), __half2float(c)); }
inline __half2 __hfma2(__half2 a, __half2 b, __half2 c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; }

#define HOST_COMPARISON(name, symbol) \
    inline bool name(__half a, __half b) { return __half2float(a) symbol __half2float(b); } \
    inline bool operator symbol(__half a, __half b) { return name(a, b); }
HOST_COMPARISON(__heq, ==)
HOST_COMPARISON(__hne, !=)
HOST_COMPARISON(__hlt, <)
HOST_COMPARISON(__hle, <=)
HOST_COMPARISON(__hgt, >)
HOST_COMPARISON(__hge, >=)
