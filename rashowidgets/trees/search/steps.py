"""Kernels that other kernels call by their address.

numba compiles a callee's code again into each of its callers. Called by address, each step of the
search is compiled once, and only the steps of the loss in use are compiled at all.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

# Places in ``TreeProblem.steps``. The first four take `hold` of the problem and frames, and then:
COUNT = 0  # level, depth, singly: sum the frame's subset over pairs of splits, and singly if asked
RATE = 1  # level, n_seconds: turn the frame's sums into its losses
SHARE_BOUND = 2  # level, split, side: raise the bounds of similar subsets. It may be absent
COUNT_VALUES = (
    3  # as COUNT, which calls it for the sums of ``TreeProblem.values``, if there are any
)
OPEN, SETTLE = 4, 5


def address_of(step: Any, argument_types: tuple) -> int:
    """Where the code of a kernel that returns nothing lies. It is compiled if need be."""
    if argument_types not in step.overloads:
        step.compile(argument_types)
    compiled = step.overloads[argument_types]
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


@intrinsic
def hold(typing: Any, values: Any) -> Any:
    """A pointer to a tuple, good until the kernel returns. It spares passing it word by word."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        pointer = cgutils.alloca_once(builder, context.get_data_type(values))
        context.pack_value(builder, values, given[0], pointer)
        return pointer

    return types.CPointer(values)(values), emit


@intrinsic
def held(typing: Any, pointer: Any) -> Any:
    """Undo `hold`."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        return context.unpack_value(builder, pointer.dtype, given[0])

    return pointer.dtype(pointer), emit


@intrinsic
def call(typing: Any, address: Any, arguments: Any) -> Any:
    """Run the kernel at an `address_of`, on a tuple of the types that it was compiled for."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kinds, convention = tuple(signature.args[1]), context.call_conv
        pointer = convention.get_function_type(types.none, kinds).as_pointer()
        step, given = builder.inttoptr(values[0], pointer), cgutils.unpack_tuple(builder, values[1])
        convention.call_function(builder, step, types.none, kinds, given)

    return types.none(address, arguments), emit
