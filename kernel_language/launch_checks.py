"""Static checks of a case's launches: geometry, and arguments that fit the kernel."""

import math

from kernel_language import limits
from kernel_language.case import Argument, Case, Contents, Launch
from kernel_language.errors import CaseError
from kernel_language.syntax import Parameter
from kernel_language.types import Buffer, holds, scalar_count, scalar_of


def check_launches(case: Case) -> None:
    if not case.launches:
        raise CaseError("the case has no `launch(...)`", case.kernel.line)
    check_launch_count(len(case.launches), case.launches[-1].line)
    scalars = 0
    for launch in case.launches:
        try:
            _check_geometry(launch)
            for parameter in case.kernel.parameters:
                if parameter.name not in launch.arguments:
                    raise CaseError(f"the launch gives no value for `{parameter.name}`")
                scalars += _check_argument(parameter, launch.arguments[parameter.name])
            if scalars > limits.BUFFER_SCALARS:
                raise CaseError(f"the buffers are past the size limit of {limits.BUFFER_SCALARS} scalars")
        except CaseError as error:
            error.line = launch.line
            raise


def check_launch_count(count: int, line: int) -> None:
    if count > limits.LAUNCHES:
        raise CaseError(f"the case is past the limit of {limits.LAUNCHES} launches", line)


def _check_geometry(launch: Launch) -> None:
    if not all(1 <= size <= most for size, most in zip(launch.cube_dim, limits.CUBE_DIM, strict=True)):
        raise CaseError(f"cube_dim must be between (1, 1, 1) and the limit of {limits.CUBE_DIM}")
    if math.prod(launch.cube_dim) > limits.CUBE_UNITS:
        raise CaseError(f"the cube is past the limit of {limits.CUBE_UNITS} units")
    if not all(0 <= count <= limits.LAUNCH_UNITS for count in launch.cube_count):
        raise CaseError(f"each cube_count must be between 0 and the limit of {limits.LAUNCH_UNITS} units")
    if launch.units > limits.LAUNCH_UNITS:
        raise CaseError(f"the launch is past the limit of {limits.LAUNCH_UNITS} units")


def _check_argument(parameter: Parameter, argument: Argument) -> int:
    """Returns how many scalars of buffer the argument takes."""
    scalar = scalar_of(parameter.type)
    mismatch = CaseError(f"the value of `{parameter.name}` does not fit {parameter.type}")
    if not isinstance(parameter.type, Buffer):
        if isinstance(argument, Contents) or not holds(scalar, argument):
            raise mismatch
        return 0
    if not isinstance(argument, Contents) or argument.length < 0:
        raise mismatch
    count = argument.length * scalar_count(parameter.type.element)
    if argument.scalars is None:
        if not parameter.type.writable:
            raise CaseError(f"`{parameter.name}` is an Input and needs values")
    elif len(argument.scalars) != count or not all(holds(scalar, value) for value in set(argument.scalars)):
        raise mismatch
    return count
