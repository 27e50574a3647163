"""Reads a case file into a checked Case. Every failure is a CaseError with a line and a cause."""

import ast
import re
import warnings
from pathlib import Path

from cubesmith.language import limits
from cubesmith.language.case import Case, Launch
from cubesmith.language.checks.cases import check_case
from cubesmith.language.checks.launches import check_launch_count
from cubesmith.language.errors import CaseError, located
from cubesmith.language.problem import AnyCase
from cubesmith.language.spellings import Spellings
from cubesmith.language.syntax import Function
from cubesmith.language.text.atoms import error_at, quoted
from cubesmith.language.text.function_reader import read_function
from cubesmith.language.text.launch_reader import read_launch
from cubesmith.language.text.problem_text import read_problem
from cubesmith.language.text.spelling import FORMAT
from cubesmith.language.text.spelling_choices import read_spellings
from cubesmith.language.text.struct_text import read_struct
from cubesmith.language.types import Struct

_TOO_LARGE = f"the file is past the size limit of {limits.FILE_BYTES} bytes"


def load_case(path: Path) -> AnyCase:
    with located(path=str(path)):
        return read_case(case_text_in(path))


def read_case(text: str) -> AnyCase:
    if len(text) > limits.FILE_BYTES:
        raise CaseError(_TOO_LARGE)
    text = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    _check_format(text)
    module = _parse(text)
    match module.body[1:]:
        case [ast.Expr(ast.Call(ast.Name("reduce")) as call), *rest]:
            if rest:
                raise error_at(rest[0], "a reduce problem stands alone in its file")
            return read_problem(call)
    case = _read_module(module)
    check_case(case)
    return case


def case_text_in(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(limits.FILE_BYTES + 1)
        if len(data) > limits.FILE_BYTES:
            raise CaseError(_TOO_LARGE)
        return data.decode("utf-8")
    except OSError as error:
        raise CaseError(f"cannot read the file: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise CaseError("the file is not UTF-8 text", data.count(b"\n", 0, error.start) + 1) from None


def _check_format(text: str) -> None:
    """Runs before parsing, because a newer format need not parse."""
    for number, line in enumerate(text.split("\n"), start=1):
        if code := line.partition("#")[0].strip():
            stated = re.fullmatch(r"format\s*=\s*([1-9][0-9]{0,8})", code)
            if not stated:
                raise CaseError(f"a case starts with `format = {FORMAT}`", number)
            if int(stated[1]) > FORMAT:
                raise CaseError(
                    f"the case has format {stated[1]}, and this cubesmith reads up to {FORMAT}: upgrade it",
                    number,
                )
            return
    raise CaseError(f"the file is empty; a case starts with `format = {FORMAT}`")


def _parse(text: str) -> ast.Module:
    if "\0" in text:
        raise CaseError("the file holds a null character", text.count("\n", 0, text.index("\0")) + 1)
    try:
        with warnings.catch_warnings(action="ignore"):
            try:
                return ast.parse(text)
            except IndentationError:
                # Tabs mixed into a file that was written with four spaces a level.
                return ast.parse(text.expandtabs(4))
    except SyntaxError as error:
        raise CaseError(f"syntax error: {error.msg}", error.lineno or 0) from None
    except UnicodeError:
        raise CaseError("the text is not valid Unicode") from None
    except (RecursionError, MemoryError):
        # Python does not say where it gave up. The longest line is the likeliest place.
        lengths = [len(line) for line in text.split("\n")]
        raise CaseError(
            f"the code is past the nesting limit of {limits.NESTING}", lengths.index(max(lengths)) + 1
        ) from None


def _read_module(module: ast.Module) -> Case:
    structs: dict[str, Struct] = {}
    helpers: dict[str, Function] = {}
    kernel: Function | None = None
    launches: list[Launch] = []
    is_gradient = False
    spellings: Spellings | None = None
    for node in module.body[1:]:
        match node:
            case ast.FunctionDef(name) | ast.ClassDef(name) if name in helpers or name in structs:
                raise error_at(node, f"`{name}` is defined twice")
            case ast.ClassDef(name) if not helpers and kernel is None:
                structs[name] = read_struct(node, structs)
            case ast.FunctionDef(decorator_list=[]) if kernel is None:
                helpers[node.name] = read_function(node, helpers, structs)
            case ast.FunctionDef(decorator_list=[ast.Name("kernel" | "gradient" as subject)]) if (
                kernel is None
            ):
                kernel, is_gradient = read_function(node, helpers, structs), subject == "gradient"
            case ast.Expr(ast.Call(ast.Name("launch")) as call) if kernel is not None:
                check_launch_count(len(launches) + 1, node.lineno)
                launches.append(read_launch(call, kernel))
            case ast.Expr(ast.Call(ast.Name("spell")) as call) if launches and spellings is None:
                spellings = read_spellings(call)
            case _:
                raise error_at(
                    node,
                    f"{quoted(node)} is out of place: structs come first, then helpers, then one @kernel, "
                    "then launches, then at most one `spell(...)`",
                )
    if kernel is None:
        raise error_at(
            module.body[-1], "the case has no function marked @kernel or @gradient, and no `reduce(...)`"
        )
    return Case(tuple(helpers.values()), kernel, tuple(launches), is_gradient, spellings or {})
