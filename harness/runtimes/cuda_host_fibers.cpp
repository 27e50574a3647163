// Runs a grid on one thread. Each unit of a cube is a fiber that runs until it ends or waits at a barrier.
#include <sys/mman.h>
#include <ucontext.h>

struct uint3 { unsigned x, y, z; };
using Kernel = void (*)(void**);

extern "C" {
uint3 threadIdx, blockIdx, blockDim, gridDim;
}

namespace {

constexpr unsigned most_units = 1024;
constexpr unsigned long stack_bytes = 1ul << 20;  // reserved, and touched only as far as it is used
constexpr unsigned long page_bytes = 1ul << 16;

struct Unit {
    ucontext_t context;
    char* stack;
    bool ended;
};

Unit units[most_units];
Unit* current;
ucontext_t scheduler;
Kernel kernel;
void** arguments;

void run_unit() {
    kernel(arguments);
    current->ended = true;
}

void prepare(Unit& unit) {
    if (!unit.stack) {
        void* memory = mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED) __builtin_abort();
        mprotect(memory, page_bytes, PROT_NONE);  // so that an overflow faults
        unit.stack = static_cast<char*>(memory);
    }
    getcontext(&unit.context);
    unit.context.uc_stack.ss_sp = unit.stack;
    unit.context.uc_stack.ss_size = stack_bytes;
    unit.context.uc_link = &scheduler;
    unit.ended = false;
    makecontext(&unit.context, run_unit, 0);
}

uint3 unravel(unsigned number, uint3 extent) {
    return {number % extent.x, number / extent.x % extent.y, number / extent.x / extent.y};
}

// A round takes every live unit to its next barrier, so starting the next round releases that barrier.
void run_cube() {
    const unsigned count = blockDim.x * blockDim.y * blockDim.z;
    for (unsigned number = 0; number < count; ++number) prepare(units[number]);
    for (unsigned live = count; live;) {
        for (unsigned number = 0; number < count; ++number) {
            current = &units[number];
            if (current->ended) continue;
            threadIdx = unravel(number, blockDim);
            swapcontext(&scheduler, &current->context);
            live -= current->ended;
        }
    }
}

}  // namespace

extern "C" void __syncthreads() { swapcontext(&current->context, &scheduler); }

extern "C" void run_grid(Kernel entry, void** pointers, const uint3* cube_dim, const uint3* cube_count) {
    kernel = entry;
    arguments = pointers;
    blockDim = *cube_dim;
    gridDim = *cube_count;
    for (unsigned cube = 0; cube < gridDim.x * gridDim.y * gridDim.z; ++cube) {
        blockIdx = unravel(cube, gridDim);
        run_cube();
    }
}
