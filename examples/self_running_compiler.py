"""A plug-in that runs scalar kernels itself, one unit at a time, and answers with their outputs."""

from base64 import b64decode
from typing import Any

import numpy as np

TYPES: Any = {"bool": np.uint32, "i32": np.int32, "u32": np.uint32, "f32": np.float32}  # four bytes each
CALLS = {"bit_and": "bitwise_and", "bit_or": "bitwise_or", "bit_xor": "bitwise_xor", "not": "logical_not"}
CALLS |= {"shift_left": "left_shift", "shift_right": "right_shift", "remainder": "fmod", "cast": "array"}
CALLS |= {"min": "minimum", "max": "maximum", "select": "where"}  # NumPy has the others by the same names


def value(node: Any, names: Any) -> Any:
    kind, name, typed = node["kind"], node.get("name"), TYPES[node["type"]]
    if kind == "operation":
        result = getattr(np, CALLS.get(name, name))(*(value(operand, names) for operand in node["operands"]))
        return typed(result != 0 if node["type"] == "bool" else result)
    if kind == "conditional":
        return value(node["then" if value(node["condition"], names) else "otherwise"], names)
    if kind == "short_circuit":
        left = value(node["left"], names)
        return left if left == (node["operator"] == "or") else value(node["right"], names)
    if kind == "place":
        return np.frombuffer(names[node["root"]], typed)[sum(value(s["index"], names) for s in node["path"])]
    if kind == "position":  # such as UNIT_POS_X, or UNIT_POS for all three axes together
        return typed(names[kind, name.rstrip("XYZ_")]["XYZ".find(name[-1])])
    return typed(node["value"] if kind == "literal" else len(names[node["buffer"]]) // 4)


def execute(block: Any, names: Any) -> None:
    for node in block:
        if node["kind"] == "declare":
            names = names | {node["name"]: bytearray(value(node["value"], names).tobytes())}
        elif node["kind"] == "if":
            execute(node["then" if value(node["condition"], names) else "otherwise"], names)
        else:
            place, new = node["place"], node["value"]
            updated = place | {"kind": "operation", "name": node["operator"], "operands": [place, new]}
            at = sum(int(value(step["index"], names)) for step in place["path"])
            cells = np.frombuffer(names[place["root"]], TYPES[place["type"]])
            cells[at] = value(updated if node["operator"] else new, names)


class SelfRunning:
    name, version, features = "self-running", "1.0", ()
    own_runtimes: Any = {"cpu": {"executes": True}}  # noqa: RUF012

    def run(self, case: Any, runtime: str) -> Any:
        launches = []
        for launch in case["launches"]:
            memory = {name: bytearray(b64decode(arg["data"])) for name, arg in launch["arguments"].items()}
            dim, count = np.array(launch["cube_dim"]), np.array(launch["cube_count"])
            for at in map(np.array, np.ndindex(*dim * count)):
                spots = {"UNIT": (at % dim, dim), "CUBE": (at // dim, count), "ABSOLUTE": (at, dim * count)}
                rows = {f"{n}_POS": [*p, p @ [1, s[0], s[0] * s[1]]] for n, (p, s) in spots.items()}
                rows |= {"CUBE_DIM": [*dim, dim.prod()], "CUBE_COUNT": [*count, count.prod()]}
                execute(case["kernel"]["body"], memory | {("position", n): row for n, row in rows.items()})
            launches.append({"outputs": memory})
        return {"status": "ran", "launches": launches}
