"""How large a case may be. Stored cases must keep opening, so a limit may rise but never fall."""

FILE_BYTES = 512 * 1024
LAUNCHES = 16
BUFFERS = 24
BUFFER_SCALARS = 1 << 18  # over all buffers of all launches
ARRAY_SCALARS = 256  # also of a struct
RANK = 6
SHARED_BYTES = 16384  # what WebGPU guarantees a cube
TAPE_ELEMENTS = 1 << 21  # in the pool of one tape, over all units
DERIVATIVES = 1 << 22  # of one value, over all units, by all scalars of the inputs
TYPE_NESTING = 6  # arrays, structs and lines inside one another

# These four count each helper once for every call, as an inlining compiler sees it.
NODES = 20_000
NESTING = 56  # a level can cost two of the 127 braces that WGSL guarantees
MUTABLE_BYTES = 8192  # what WGSL guarantees a function
ARRAY_BYTES = 128 * 1024  # an unoptimized build gives each array value its own place on the stack

# WebGPU's defaults, which are below CUDA's.
CUBE_DIM = (256, 256, 64)
CUBE_UNITS = 256
LAUNCH_UNITS = 4096
PLANE_UNITS = 128
REDUCE_UNITS = 1 << 22  # NumPy, not the interpreter, gives the answer to a reduce problem

# Keeps the oracle quick, and the loop count far below the 65,535 at which old lavapipes stop looping.
STEPS = 30_000
# Of long loops, over all units of a launch. They cost the oracle nothing, and more would look like a hang.
LONG_PASSES = 1 << 26
