"""A loop, through Numba, to object code that needs nothing but the C library's mathematics."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from types import FunctionType
from typing import Any

import numba
import numpy as np
from llvmlite import binding as llvm

from riskset.glm.compiled import Compiled, Signature

# Division follows IEEE instead of raising, and sums may be regrouped into vector instructions.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract", "reassoc"}}
INNER: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True, "_nrt": False}
C_LIBRARY = ("llvm.", "exp", "log", "sqrt", "mem")


def object_code(loop: Compiled, signature: Signature, name: str, machine: Any) -> bytes:
    """It defines the C function `name`, which takes each array as its address and then its shape."""
    types, parameters, arguments = [], [], []
    for k, (code, dimensions) in enumerate(signature):
        kind, shape = numba.from_dtype(np.dtype(code)), [f"n{k}_{axis}" for axis in range(dimensions)]
        types += [numba.types.CPointer(kind), *[numba.int64] * dimensions] if dimensions else [kind]
        parameters += [f"a{k}", *shape]
        arguments.append(f"carray(a{k}, ({', '.join(shape)},))" if dimensions else f"a{k}")
    call = f"loop({', '.join(arguments)})"
    result = call if loop.loop.__annotations__["return"] else f"({call}, 0.0)[1]"
    entry = eval(f"lambda {', '.join(parameters)}: {result}", {"loop": _jitted(loop), "carray": numba.carray})
    with _unoptimised():
        function = numba.cfunc(numba.float64(*types), **OPTIONS)(entry)

    module = llvm.parse_assembly(_for_borrowed_arrays(function.inspect_llvm(), function.native_name))
    for definition in [*module.functions, *module.global_variables]:
        if definition.name == function.native_name:
            definition.name = name
        elif not definition.is_declaration:
            definition.linkage = "internal"
    # Our inner loops are short: unrolled for long ones, they would seldom reach their vector instructions.
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization = tuning.slp_vectorization = True
    tuning.loop_interleaving = tuning.loop_unrolling = False
    builder = llvm.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(module, builder)
    needed = [own.name for own in module.functions if own.is_declaration and not own.name.startswith(C_LIBRARY)]
    assert not needed, f"{loop.loop.__name__} may raise or allocate: it calls {needed}"
    return bytes(machine.emit_object(module))


def _for_borrowed_arrays(code: str, entry: str) -> str:
    """The caller owns the arrays, so nothing counts references to them, and none that is written overlaps another."""
    code = re.sub(r".*call void @NRT_(in|de)cref.*", "", code).replace(" noinline", " alwaysinline")
    return re.sub(rf"define .*{re.escape(entry)}.*", lambda header: header[0].replace("ptr ", "ptr noalias "), code)


@contextmanager
def _unoptimised() -> Iterator[None]:
    """So that the code is optimised once, by our own settings."""
    config: Any = numba.config
    usual = config.OPT
    config.OPT = type(usual)(0)
    try:
        yield
    finally:
        config.OPT = usual


def _jitted(loop: Compiled) -> Any:
    scope = {name: _jitted(one) if isinstance(one, Compiled) else one for name, one in loop.referenced().items()}
    function = FunctionType(loop.loop.__code__, {**scope, "__name__": loop.loop.__module__})
    return numba.njit(**OPTIONS, **INNER)(function)
