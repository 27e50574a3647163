// Answers dawn.py, in one line of JSON for each line that it sends. Dawn prints on standard output too, so an
// answer starts with a mark. Arguments: that mark, the package's index.js, and Dawn's own options.
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const [mark, entry, ...options] = process.argv.slice(2);

let gpu; // Dawn crashes if this is collected while a device lives
let device;
let loss;
let kernels = [];

// The first error that the work causes, and its result.
async function watched(work) {
  const filters = ["out-of-memory", "internal", "validation"];
  filters.forEach((filter) => device.pushErrorScope(filter));
  const result = work();
  const errors = await Promise.all(filters.map(() => device.popErrorScope()));
  if (loss) throw new Error(`the device was lost: ${loss.message}`);
  return [errors.find(Boolean), result];
}

// Dawn polls for the end of a launch with `setImmediate`, which would take a core from the driver's compiler.
const pause = new Int32Array(new SharedArrayBuffer(4));
async function withoutSpinning(wait) {
  const usual = globalThis.setImmediate;
  globalThis.setImmediate = (poll) => usual(() => (Atomics.wait(pause, 0, 0, 0.5), poll()));
  try {
    await wait();
  } finally {
    globalThis.setImmediate = usual;
  }
}

function upload(base64, usage) {
  const data = Buffer.from(base64, "base64");
  const buffer = device.createBuffer({ size: data.length, usage: usage | GPUBufferUsage.COPY_DST });
  device.queue.writeBuffer(buffer, 0, data);
  return buffer;
}

const requests = {
  async open({ features }) {
    const { create, globals } = await import(pathToFileURL(entry));
    Object.assign(globalThis, globals);
    gpu = create(options);
    const adapter = await gpu.requestAdapter();
    if (!adapter) throw new Error("Dawn does not accept the adapter");
    // A device gets WebGPU's low defaults unless it asks for more.
    const limits = {};
    for (const name in adapter.limits) {
      if (typeof adapter.limits[name] === "number") limits[name] = adapter.limits[name];
    }
    const offered = features.filter((name) => adapter.features.has(name));
    device = await adapter.requestDevice({ requiredFeatures: offered, requiredLimits: limits });
    device.lost.then((info) => (loss = info));
    return { features: offered, extensions: [...gpu.wgslLanguageFeatures], limits };
  },

  async compile({ source, entryPoint, constants, bufferTypes }) {
    let [error, module] = await watched(() => device.createShaderModule({ code: source }));
    if (error) {
      const { messages } = await module.getCompilationInfo();
      const diagnostics = [...messages].map(({ type, lineNum, linePos, message }) => [type, lineNum, linePos, message]);
      return { refusal: error.message, diagnostics };
    }
    let kernel;
    [error, kernel] = await watched(() => {
      const layout = device.createBindGroupLayout({
        entries: bufferTypes.map((type, binding) => ({ binding, visibility: GPUShaderStage.COMPUTE, buffer: { type } })),
      });
      const pipeline = device.createComputePipeline({
        layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }),
        compute: { module, entryPoint, constants },
      });
      return { layout, pipeline };
    });
    if (error instanceof GPUValidationError) return { refusal: error.message, diagnostics: [] };
    if (error) throw new Error(error.message);
    return { kernel: kernels.push(kernel) - 1 };
  },

  async launch({ kernel, inputs, outputs, spans, cubeCount }) {
    const { layout, pipeline } = kernels[kernel];
    const { STORAGE, UNIFORM, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
    const [error, buffers] = await watched(() => {
      const source = upload(inputs, STORAGE | UNIFORM);
      const target = upload(outputs, STORAGE | COPY_SRC);
      const readable = device.createBuffer({ size: target.size, usage: MAP_READ | COPY_DST });
      const entries = spans.map(([binding, writable, offset, size]) => ({
        binding,
        resource: { buffer: writable ? target : source, offset, size },
      }));
      const encoder = device.createCommandEncoder();
      const pass = encoder.beginComputePass();
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, device.createBindGroup({ layout, entries }));
      pass.dispatchWorkgroups(...cubeCount);
      pass.end();
      encoder.copyBufferToBuffer(target, 0, readable, 0, target.size);
      device.queue.submit([encoder.finish()]);
      return { source, target, readable };
    });
    if (error) throw new Error(error.message);
    await withoutSpinning(() => buffers.readable.mapAsync(GPUMapMode.READ));
    const after = Buffer.from(buffers.readable.getMappedRange()).toString("base64");
    Object.values(buffers).forEach((buffer) => buffer.destroy());
    return { outputs: after };
  },

  async release() {
    kernels = [];
    return {};
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { request, ...fields } = JSON.parse(line);
  const answer = await requests[request](fields).catch((error) => ({ error: error.message || String(error) }));
  process.stdout.write(`\n${mark}${JSON.stringify(answer)}\n`);
}
process.exit(0);
