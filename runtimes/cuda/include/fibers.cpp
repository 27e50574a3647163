// Runs a grid on one thread. Each unit of a cube is a fiber that runs until it ends, waits or yields.
// Which cube, and which unit of it, runs next is drawn from a seed: a kernel must be right in any order.
#ifdef __APPLE__
#define _XOPEN_SOURCE 700
#define _DARWIN_C_SOURCE
#endif
#include <stdio.h>
#ifdef _WIN32
#include <windows.h>
#else
#include <sys/mman.h>
#include <ucontext.h>
#endif

struct uint3 { unsigned x, y, z; };
using Kernel = void (*)(void**);

extern "C" {
uint3 threadIdx, blockIdx, blockDim, gridDim;
}

namespace {

constexpr unsigned most_units = 1024;
constexpr unsigned long stack_bytes = 1ul << 20;  // reserved, and touched only as far as it is used

// `start` makes a fiber run `body` next, from its beginning. The body ends by switching away.
#ifdef _WIN32
struct Fiber { void* handle; };

void adopt_thread(Fiber& fiber) {
    if (!fiber.handle) fiber.handle = ConvertThreadToFiber(nullptr);
}

void WINAPI repeat(void* body) {
    for (;;) reinterpret_cast<void (*)()>(body)();
}

void start(Fiber& fiber, void (*body)()) {
    if (!fiber.handle) fiber.handle = CreateFiberEx(0, stack_bytes, 0, repeat, reinterpret_cast<void*>(body));
    if (!fiber.handle) __builtin_abort();
}

void switch_fibers(Fiber&, Fiber& to) { SwitchToFiber(to.handle); }
#else
struct Fiber { ucontext_t context; void* stack; };

void adopt_thread(Fiber&) {}

void start(Fiber& fiber, void (*body)()) {
    if (!fiber.stack) {
        fiber.stack = mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (fiber.stack == MAP_FAILED) __builtin_abort();
        mprotect(fiber.stack, 1ul << 16, PROT_NONE);  // so that an overflow faults
    }
    getcontext(&fiber.context);
    fiber.context.uc_stack.ss_sp = fiber.stack;
    fiber.context.uc_stack.ss_size = stack_bytes;
    fiber.context.uc_link = nullptr;
    makecontext(&fiber.context, body, 0);
}

void switch_fibers(Fiber& from, Fiber& to) { swapcontext(&from.context, &to.context); }
#endif

constexpr unsigned warp_size = 32;
constexpr unsigned long long absent_lane = 0x4d4d4d4d4d4d4d4dull;  // as any type, a large ordinary number

enum class State { ready, at_barrier, in_warp, ended };

struct Unit {
    Fiber fiber;
    State state;
    // Of a warp operation. The first three are what the unit brings.
    unsigned mask, source_lane;
    unsigned long long bits, shuffled;
    unsigned ballot;
};

Unit units[most_units];
Unit* current;
Fiber scheduler;
Kernel kernel;
void** arguments;
unsigned unit_count;
unsigned ready[most_units], ready_count;
unsigned long long random_state;

unsigned random_below(unsigned limit) {
    random_state = random_state * 6364136223846793005ull + 1442695040888963407ull;
    return (random_state >> 33) % limit;
}

void wake(unsigned number) {
    units[number].state = State::ready;
    ready[ready_count++] = number;
}

void leave(State state) {
    current->state = state;
    switch_fibers(current->fiber, scheduler);
}

[[noreturn]] void fail(const char* cause) {
    fputs(cause, stderr);
    fflush(stderr);
    __builtin_abort();
}

void run_unit() {
    kernel(arguments);
    leave(State::ended);
}

uint3 unravel(unsigned number, uint3 extent) {
    return {number % extent.x, number / extent.x % extent.y, number / extent.x / extent.y};
}

// Completes the warp operation that a unit waits in, if all the others in its mask are there too.
bool exchange(unsigned number) {
    const unsigned first = number - number % warp_size, mask = units[number].mask;
    unsigned present = 0, ballot = 0;
    for (unsigned lane = 0; lane < warp_size && first + lane < unit_count; ++lane) {
        const Unit& unit = units[first + lane];
        if (!(mask >> lane & 1) || unit.state == State::ended) continue;
        if (unit.state != State::in_warp || unit.mask != mask) return false;
        present |= 1u << lane;
        ballot |= (unit.bits != 0 ? 1u : 0u) << lane;
    }
    for (unsigned lane = 0; lane < warp_size; ++lane) {
        if (!(present >> lane & 1)) continue;
        Unit& unit = units[first + lane];
        unit.shuffled = present >> unit.source_lane & 1 ? units[first + unit.source_lane].bits : absent_lane;
        unit.ballot = ballot;
        wake(first + lane);
    }
    return true;
}

// Called when nobody can run. As on a GPU, units that have ended are not waited for.
void release() {
    bool warp_waits = false;
    for (unsigned number = 0; number < unit_count; ++number) {
        if (units[number].state == State::in_warp && !exchange(number)) warp_waits = true;
    }
    if (ready_count) return;
    if (warp_waits) fail("deadlock: a warp operation waits for a unit that is held elsewhere\n");
    for (unsigned number = 0; number < unit_count; ++number) {
        if (units[number].state == State::at_barrier) wake(number);
    }
}

void run_cube() {
    for (unsigned number = 0; number < unit_count; ++number) {
        start(units[number].fiber, run_unit);
        wake(number);
    }
    while (ready_count) {
        const unsigned drawn = random_below(ready_count), number = ready[drawn];
        ready[drawn] = ready[--ready_count];
        current = &units[number];
        threadIdx = unravel(number, blockDim);
        switch_fibers(scheduler, current->fiber);
        if (current->state == State::ready) wake(number);
        // A warp goes on at once, so that it can run ahead of the others.
        if (current->state == State::in_warp) exchange(number);
        if (!ready_count) release();
    }
}

void join_warp(unsigned mask, unsigned long long bits, unsigned source_lane) {
    if (!(mask >> (current - units) % warp_size & 1)) fail("a unit is not in the mask of its warp operation\n");
    current->mask = mask;
    current->bits = bits;
    current->source_lane = source_lane;
    leave(State::in_warp);
}

unsigned common_factor(unsigned a, unsigned b) { return b ? common_factor(b, a % b) : a; }

}  // namespace

extern "C" {

void __syncthreads() { leave(State::at_barrier); }

void host_yield() { leave(State::ready); }

unsigned long long host_shuffle(unsigned mask, unsigned long long bits, unsigned source_lane) {
    join_warp(mask, bits, source_lane);
    return current->shuffled;
}

unsigned __ballot_sync(unsigned mask, int vote) {
    join_warp(mask, vote != 0, 0);
    return current->ballot;
}

// It ends as the compiler's own trap would.
void host_undefined(const char* what, const char* file, unsigned line) {
    fprintf(stderr, "undefined behaviour: %s, in line %u of %s\n", what, line, *file == '<' ? "the source" : file);
    fflush(stderr);
    __builtin_trap();
}

// The sanitizer's checks call these, with data that starts with their place.
struct Place { const char* file; unsigned line; };
#define HANDLER(check, what) \
    void __ubsan_handle_##check##_abort(const Place* place) { host_undefined(what, place->file, place->line); }
HANDLER(add_overflow, "signed overflow in a sum")
HANDLER(sub_overflow, "signed overflow in a difference")
HANDLER(mul_overflow, "signed overflow in a product")
HANDLER(negate_overflow, "signed overflow in a negation")
HANDLER(divrem_overflow, "a division by zero, or of the lowest integer by minus one")
HANDLER(shift_out_of_bounds, "a shift by too many bits")
HANDLER(float_cast_overflow, "a float outside an integer's range")
HANDLER(out_of_bounds, "an index outside an array")

void run_grid(Kernel entry, void** pointers, const uint3* cube_dim, const uint3* cube_count, unsigned seed) {
    adopt_thread(scheduler);
    kernel = entry;
    arguments = pointers;
    blockDim = *cube_dim;
    gridDim = *cube_count;
    unit_count = blockDim.x * blockDim.y * blockDim.z;
    random_state = seed;
    // A stride with no factor in common with their number visits every cube once.
    const unsigned cubes = gridDim.x * gridDim.y * gridDim.z;
    unsigned stride = 1 + random_below(cubes), cube = random_below(cubes);
    while (common_factor(stride, cubes) != 1) ++stride;
    for (unsigned done = 0; done < cubes; ++done, cube = (cube + stride) % cubes) {
        blockIdx = unravel(cube, gridDim);
        run_cube();
    }
}
}
