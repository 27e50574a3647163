"""The function or the CUDA kernel that Clad differentiates, and the code that runs its derivative."""

from dataclasses import replace
from functools import partial

from cubesmith.compilers.clad import integers, operations
from cubesmith.compilers.clad.operations import ROWS
from cubesmith.compilers.hosted.bindings import Bound, PackedWriter
from cubesmith.compilers.hosted.compiler import ENTRY_POINT
from cubesmith.compilers.printing import calls, expressions, launches, positions
from cubesmith.compilers.printing.code import FUNCTION, Access, Code
from cubesmith.compilers.printing.hooks import Hooks
from cubesmith.compilers.printing.printer import Printer
from cubesmith.language import syntax as s
from cubesmith.language.case import Case
from cubesmith.language.types import F32, Array, Buffer
from cubesmith.runtimes.core.artifact import Artifact, Module

_BUILT_INS = {
    "UNIT_POS": "threadIdx",
    "CUBE_POS": "blockIdx",
    "CUBE_DIM": "blockDim",
    "CUBE_COUNT": "gridDim",
}
_IN_A_KERNEL = {f"{name}_{a.upper()}": f"{ids}.{a}" for name, ids in _BUILT_INS.items() for a in "xyz"}
_KERNEL_ROWS = replace(
    ROWS,
    operations={**ROWS.operations, "fma": "{0} * {1} + {2}"},
    function=f"__device__ {ROWS.function}",
    procedure=f"__device__ {ROWS.procedure}",
)


def _expression(given: dict[str, str], p: Printer, node: s.Expression) -> Code:
    if isinstance(node, s.Position):
        return positions.position(p, node.name, given)
    return expressions.expression(p, node)


def _declare(p: Printer, node: s.Declare, value: Code) -> Access:
    name, type_ = p.fresh("m" if node.mutable else "v"), value.type
    if isinstance(type_, Array):
        p.emit_statement(
            f"{'' if node.mutable else 'const '}{operations.declarator(p, name, type_)} = {value.text}"
        )
        return Access(Code(name, type_), FUNCTION)
    if node.mutable and p.style.chooses("late_initialization", node):
        p.emit_statement(p.declaration(name, type_, mutable=True), f"{name} = {value.text}")
    else:
        type_name = "auto" if p.style.chooses("inferred_type", node) else p.type_name(type_)
        p.emit_statement(f"{'' if node.mutable else 'const '}{type_name} {name} = {value.text}")
    if not node.mutable:
        return Access(Code(name, type_, is_stable=True))
    if p.style.chooses("pointer_alias", node):
        alias, is_pointer = p.fresh("r"), p.style.pick("pointer_alias", (False, True), node)
        p.emit_statement(
            f"{p.type_name(type_)}{'*' if is_pointer else '&'} {alias} = {'&' * is_pointer}{name}"
        )
        name = f"(*{alias})" if is_pointer else alias
    return Access(Code(name, type_), FUNCTION)


def _pass_reference(p: Printer, target: Code, access: Access, signature: calls.Signature) -> Code:
    """Clad matches some parameters by name, so a buffer may keep its name in a helper, or get another."""
    if isinstance(target.type, Array):  # for an element that a checked launch may find out of bounds
        name = signature.add(p, target.text, "")  # an array's type has no name of its own
        signature.parameters[-1] = operations.declarator(p, name, target.type)
        return Code(name, target.type)
    if not access.memory or p.style.has("renamed_buffers"):
        return calls.pass_reference(p, target, access, signature)
    if target.text not in signature.arguments:
        signature.arguments.append(target.text)
        signature.parameters.append(f"{access.memory.declared} {target.text}")
    return target


class _Writer(PackedWriter):
    def __init__(self, p: Printer, is_kernel: bool, in_integers: bool) -> None:
        super().__init__(p)
        self.is_kernel, self.in_integers = is_kernel, in_integers

    def _argument(self, bound: Bound) -> str:
        if isinstance(bound.type, Buffer):
            return f"({self.type_of(bound)})bindings[{bound.number}]"
        return f"*({self.type_of(bound)}*)bindings[{bound.number}]"

    def finish(self, body: list[str]) -> Module:
        p = self.p
        parameters = [f"{self.type_of(each)} {each.name}" for each in self.parameters]
        parameters += [] if self.is_kernel else ["unsigned unit"]
        kernel = p.block(f"{'__global__ ' * self.is_kernel}void kernel({', '.join(parameters)})", body)
        is_forward = not (self.is_kernel or self.in_integers) and p.style.chooses("forward_mode")
        driver = self._forward() if is_forward else self._reverse()
        return Module("\n\n".join([*p.definitions, "\n".join(kernel), "\n".join(driver)]) + "\n", ENTRY_POINT)

    def _for_each_unit(self, statement: str) -> list[str]:
        return self.p.block(f"for (unsigned unit = 0; unit < {self.p.launch.units}; unit++)", [statement])

    def _converted(self, source: str, result: str) -> list[str]:
        floats = (each for each in self.bound.values() if each.is_active and self.in_integers)
        return [integers.converted(f"bindings[{b.number}]", b.scalars, source, result) for b in floats]

    def _reverse(self) -> list[str]:
        """Clad needs an adjoint for every pointer that is written through, of whatever type."""
        p, lines, adjoints = self.p, [], {}
        for each in (each for each in self.parameters if isinstance(each.type, Buffer)):
            element = p.type_name(each.element)
            if each.is_active:
                adjoints[each.name] = f"({element}*)bindings[{self.adjoint(each).number}]"
            elif each.is_output or p.style.chooses("integer_adjoints", each.type):
                lines.append(f"static {element} d_{each.name}[{max(each.length, 1)}];")
                adjoints[each.name] = f"d_{each.name}"
        header = f"void {ENTRY_POINT}(void** bindings)"
        request = f'clad::gradient(kernel, "{", ".join(adjoints)}")'
        arguments = ", ".join(
            [*map(self._argument, self.parameters), *["unit"] * (not self.is_kernel), *adjoints.values()]
        )
        if not self.is_kernel:
            lines += [f"auto gradient = {request};", *self._converted("float", "int")]
            lines += self._for_each_unit(f"gradient.execute({arguments});")
            return p.block(header, [*lines, *self._converted("int", "float")])
        inputs = [each for each in self.parameters if each.is_active and not each.is_output]
        return [
            "#ifndef GRADIENT",
            f"void differentiate() {{ {request}; }}",
            "#else  // one thread of the gradient, as Clad has printed it",
            *(f"using d_{each.name}_type = {p.type_name(each.element)};" for each in inputs),
            *p.block(header, [*lines, f"GRADIENT({arguments});"]),
            "#endif",
        ]

    def _forward(self) -> list[str]:
        """Forward mode takes a function of one number. So that moves one scalar of the inputs at a time."""
        p, before, after, loops, first = self.p, [], [], [], 0
        parameters, arguments, passed = ["double t", "int moved"], [], []
        for each in self.parameters:
            name, type_ = each.name, each.type
            if not isinstance(type_, Buffer):
                parameters.append(f"{self.type_of(each)} {name}")
                passed.append(self._argument(each))
                arguments.append(name)
                continue
            scalar, cell = p.type_name(each.element), f"{name}[k]"
            loop, start = f"for (int k = 0; k < {each.scalars}; k++)", f"start_{name}[k]"
            parameters.append(f"const {scalar}* start_{name}")
            passed.append(f"({scalar}*)bindings[{each.number}]")
            arguments.append(name)
            if each.is_active:
                adjoint = f"(({scalar}*)bindings[{self.adjoint(each).number}])"
                if each.is_output:
                    parameters.append(f"const {scalar}* seeds_{name}")
                    passed.append(adjoint)
                    after.append(f"{loop} total += (double)seeds_{name}[k] * {cell};")
                else:
                    start += f" + ({scalar})(k + {first} == moved ? t : 0.0)"
                    loops.append((loop, f"{adjoint}[k]", first))
                    first += each.scalars
            before += [
                f"{p.type_name(each.element)} {name}[{max(each.length, 1)}];",
                f"{loop} {cell} = {start};",
            ]
        call = self._for_each_unit(f"kernel({', '.join([*arguments, 'unit'])});")
        moving = p.block(
            f"double weighted({', '.join(parameters)})",
            [*before, *call, "double total = 0;", *after, "return total;"],
        )
        runs = [
            f"{loop} {cell} = derivative.execute(0.0, k + {at}, {', '.join(passed)});"
            for loop, cell, at in loops
        ]
        request = 'auto derivative = clad::differentiate(weighted, "t");'
        return [*moving, "", *p.block(f"void {ENTRY_POINT}(void** bindings)", [request, *runs])]


def print_clad(case: Case, *, is_kernel: bool) -> Artifact:
    hooks = Hooks(
        zero=operations.zero,
        expression=partial(_expression, _IN_A_KERNEL if is_kernel else positions.ONLY_UNIT),
        apply=operations.apply,
        declare=_declare,
        pass_reference=_pass_reference,
    )
    rows = _KERNEL_ROWS if is_kernel else ROWS
    if in_integers := not is_kernel and "integer_adjoints" in case.spellings and integers.is_whole(case):
        rows, hooks = (
            replace(rows, scalars={**rows.scalars, F32: "int"}),
            replace(hooks, numeral=integers.numeral),
        )
    p = Printer(case, rows, hooks)
    return launches.print_launch(p, _Writer(p, is_kernel, in_integers))
