// What CUDA source expects of its compiler, for a C++ compiler on the CPU. It includes nothing, so that
// it costs almost no compile time. Each unit runs on a fiber of its own: see cuda_host_fibers.cpp.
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
}

// Calls a kernel of any number of pointer parameters. Braces evaluate left to right, parentheses need not.
struct HostCall {
    template <typename... T> HostCall(void (*kernel)(T*...), T*... pointers) { kernel(pointers...); }
};
template <typename... T> void host_call(void (*kernel)(T*...), void** pointers) {
    HostCall{kernel, static_cast<T*>(*pointers++)...};
}

inline int min(int a, int b) { return a < b ? a : b; }
inline int max(int a, int b) { return a > b ? a : b; }
inline unsigned min(unsigned a, unsigned b) { return a < b ? a : b; }
inline unsigned max(unsigned a, unsigned b) { return a > b ? a : b; }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __clz(int x) { return x ? __builtin_clz(static_cast<unsigned>(x)) : 32; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline unsigned __brev(unsigned x) {
    unsigned reversed = 0;
    for (int bit = 0; bit < 32; ++bit) reversed |= (x >> bit & 1u) << (31 - bit);
    return reversed;
}

template <typename To, typename From> inline To host_bitcast(From from) {
    To to;
    __builtin_memcpy(&to, &from, sizeof to);
    return to;
}
inline float __int_as_float(int x) { return host_bitcast<float>(x); }
inline float __uint_as_float(unsigned x) { return host_bitcast<float>(x); }
inline int __float_as_int(float x) { return host_bitcast<int>(x); }
inline unsigned __float_as_uint(float x) { return host_bitcast<unsigned>(x); }

extern "C" {
float fabsf(float), floorf(float), ceilf(float), truncf(float), rintf(float), roundf(float);
float sqrtf(float), expf(float), logf(float), sinf(float), cosf(float), tanhf(float);
float fminf(float, float), fmaxf(float, float), fmaf(float, float, float);
}
