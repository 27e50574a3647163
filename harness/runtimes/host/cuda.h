// What CUDA source expects of its compiler, for a C++ compiler on the CPU. It includes nothing, so that
// it costs almost no compile time. Each unit runs on a fiber of its own: see fibers.cpp.
#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
// Cubes run one after another on one thread, so a static is shared by exactly one cube at a time.
#define __shared__ static

struct uint3 { unsigned x, y, z; };

extern "C" {
extern uint3 threadIdx, blockIdx, blockDim, gridDim;
void __syncthreads();
void host_yield();
// Both wait for every unit in the mask. A lane outside it gives bits that no kernel expects.
unsigned long long host_shuffle(unsigned mask, unsigned long long bits, unsigned source_lane);
unsigned __ballot_sync(unsigned mask, int vote);
}
constexpr int warpSize = 32;

// Calls a kernel of any number of pointer parameters. Braces evaluate left to right, parentheses need not.
struct HostCall {
    template <typename... T> HostCall(void (*kernel)(T*...), T*... pointers) { kernel(pointers...); }
};
template <typename... T> void host_call(void (*kernel)(T*...), void** pointers) {
    HostCall{kernel, static_cast<T*>(*pointers++)...};
}

#define HOST_EXTREMES(T) \
    inline T min(T a, T b) { return a < b ? a : b; } \
    inline T max(T a, T b) { return a > b ? a : b; }
HOST_EXTREMES(int) HOST_EXTREMES(unsigned) HOST_EXTREMES(long long) HOST_EXTREMES(unsigned long long)

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(static_cast<unsigned>(x)) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(static_cast<unsigned long long>(x)) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline unsigned long long __brevll(unsigned long long x) {
    unsigned long long reversed = 0;
    for (int bit = 0; bit < 64; ++bit) reversed |= (x >> bit & 1u) << (63 - bit);
    return reversed;
}
inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }

template <typename To, typename From> inline To host_bitcast(From from) {
    To to{};
    __builtin_memcpy(&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from);
    return to;
}
inline float __int_as_float(int x) { return host_bitcast<float>(x); }
inline float __uint_as_float(unsigned x) { return host_bitcast<float>(x); }
inline int __float_as_int(float x) { return host_bitcast<int>(x); }
inline unsigned __float_as_uint(float x) { return host_bitcast<unsigned>(x); }
inline double __longlong_as_double(long long x) { return host_bitcast<double>(x); }
inline long long __double_as_longlong(double x) { return host_bitcast<long long>(x); }

// Other units get a turn before each atomic, which is then done with no switch in between.
#define HOST_ATOMIC(name, changed) \
    template <typename T> inline T name(T* cell, T value) { \
        host_yield(); \
        const T old = *cell; \
        *cell = static_cast<T>(changed); \
        return old; \
    }
HOST_ATOMIC(atomicAdd, static_cast<unsigned>(old) + static_cast<unsigned>(value))
inline float atomicAdd(float* cell, float value) {
    host_yield();
    const float old = *cell;
    *cell = old + value;
    return old;
}
HOST_ATOMIC(atomicSub, static_cast<unsigned>(old) - static_cast<unsigned>(value))
HOST_ATOMIC(atomicMin, min(old, value))
HOST_ATOMIC(atomicMax, max(old, value))
HOST_ATOMIC(atomicAnd, old & value)
HOST_ATOMIC(atomicOr, old | value)
HOST_ATOMIC(atomicXor, old ^ value)
HOST_ATOMIC(atomicExch, value)
template <typename T> inline T atomicCAS(T* cell, T expected, T value) {
    host_yield();
    const T old = *cell;
    if (old == expected) *cell = value;
    return old;
}

inline unsigned host_lane() { return ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) % 32; }
// A source past either end of the warp gives a unit its own value.
#define HOST_SHUFFLE(name, source) \
    template <typename T> inline T name(unsigned mask, T value, unsigned operand) { \
        const unsigned lane = host_lane(), from = source; \
        return host_bitcast<T>(host_shuffle(mask, host_bitcast<unsigned long long>(value), from < 32 ? from : lane)); \
    }
HOST_SHUFFLE(__shfl_sync, operand % 32)
HOST_SHUFFLE(__shfl_xor_sync, lane ^ operand % 32)
HOST_SHUFFLE(__shfl_up_sync, lane - operand % 32)
HOST_SHUFFLE(__shfl_down_sync, lane + operand % 32)
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }

extern "C" {
float fabsf(float), floorf(float), ceilf(float), truncf(float), rintf(float), roundf(float);
float sqrtf(float), expf(float), logf(float), sinf(float), cosf(float), tanhf(float);
float fminf(float, float), fmaxf(float, float), fmaf(float, float, float);
double fabs(double), floor(double), ceil(double), trunc(double), rint(double), sqrt(double), ldexp(double, int);
double fmin(double, double), fmax(double, double), fma(double, double, double);
}
