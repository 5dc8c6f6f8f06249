"""Loops that NumPy cannot express, as machine code that is compiled once and then loaded from a cache.

Numba compiles them, but importing it takes longer than a small run. So its own cache is no help: ours holds plain
object code, which llvmlite alone can load. A loop takes contiguous arrays and integers, allocates nothing, and
runs without the GIL.
"""

import ctypes
import hashlib
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from llvmlite import __version__ as llvmlite_version
from llvmlite import binding as llvm
from platformdirs import user_cache_path

Signature = tuple[tuple[str, int], ...]  # each argument's NumPy type code and dimensions

_loading = threading.Lock()
_first_byte: Callable[[Any], Any] = ctypes.c_char.from_buffer
_DIGEST = hashlib.sha256().digest_size


class Compiled:
    def __init__(self, loop: Callable[..., Any]) -> None:
        self.loop = loop
        self._entries: dict[Signature, Any] = {}

    def __call__(self, *arguments: Any) -> Any:
        signature, flat = [], []
        for argument in arguments:
            if type(argument) is np.ndarray:
                signature.append((argument.dtype.char, argument.ndim))
                flat += [ctypes.addressof(_first_byte(argument)) if argument.size else 0, *argument.shape]
            else:
                signature.append(("q", 0))
                flat.append(argument)
        entry = self._entries.get(key := tuple(signature)) or self._load(key, len(flat))
        return entry(*flat)

    def referenced(self) -> dict[str, Any]:
        """The module's constants and other loops that this one reads."""
        scope = self.loop.__globals__
        return {name: scope[name] for name in self.loop.__code__.co_names if name in scope}

    def fingerprint(self) -> str:
        code = self.loop.__code__
        used = [
            value.fingerprint() if isinstance(value, Compiled) else value
            for value in self.referenced().values()
            if isinstance(value, Compiled | int | float)
        ]
        return repr((code.co_name, code.co_code, code.co_consts, code.co_names, used))

    def _load(self, signature: Signature, length: int) -> Any:
        with _loading:
            if signature not in self._entries:
                machine, engine, target = _host()
                name = "loop_" + hashlib.sha256(f"{self.fingerprint()}{signature}{target}".encode()).hexdigest()[:32]
                file = user_cache_path("riskset") / name
                if (code := _read(file)) is None:
                    from riskset.glm.compiler import object_code

                    _write(file, code := object_code(self, signature, name, machine))
                engine.add_object_file(llvm.ObjectFileRef.from_data(code))
                engine.finalize_object()
                prototype = ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_int64] * length)
                self._entries[signature] = prototype(engine.get_function_address(name))
            return self._entries[signature]


def compiled(loop: Callable[..., Any]) -> Callable[..., Any]:
    return Compiled(loop)


@cache
def _host() -> tuple[Any, Any, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    processor = {"cpu": llvm.get_host_cpu_name(), "features": llvm.get_host_cpu_features().flatten()}
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(**processor, opt=3, jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    compiler = Path(__file__).with_name("compiler.py").read_text()
    return machine, engine, f"{llvmlite_version}{machine.triple}{processor}{compiler}"


def _read(file: Path) -> bytes | None:
    """None if the file is absent or damaged."""
    with suppress(OSError):
        stored = file.read_bytes()
        if hashlib.sha256(stored[_DIGEST:]).digest() == stored[:_DIGEST]:
            return stored[_DIGEST:]
    return None


def _write(file: Path, code: bytes) -> None:
    # Without a cache that can be written, every run compiles.
    with suppress(OSError):
        file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = file.with_name(uuid4().hex)
        draft.write_bytes(hashlib.sha256(code).digest() + code)
        draft.replace(file)
