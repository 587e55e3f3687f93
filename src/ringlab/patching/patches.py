"""Ways to replace a part of Python for a while, even a part that is written in C.

A program may have taken `time.sleep` or made a lock long before the run. Giving a module a new attribute
would miss those, so the function or the class itself is changed in place.
"""

import ctypes
import gc
from collections.abc import Callable
from contextlib import ExitStack
from functools import wraps
from types import BuiltinFunctionType
from typing import Any

from ringlab.patching.scheduler import current

# A replacement is called with the scheduler, the real function, and then the caller's arguments.
Replacement = Callable[..., Any]

_python = ctypes.PyDLL(None)  # Unlike `ctypes.pythonapi`, this shares no prototypes with other libraries.
_python.PyCFunction_NewEx.restype = ctypes.py_object
_TAKES_ARGUMENTS_AND_KEYWORDS = 0x3  # CPython's METH_VARARGS | METH_KEYWORDS.
_ABSENT = object()


class _MethodDefinition(ctypes.Structure):
    """CPython's PyMethodDef."""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


class _Builtin(ctypes.Structure):
    """CPython's PyCFunctionObject, after the header that all objects have."""

    _fields_ = tuple(
        (name, ctypes.c_void_p) for name in ("definition", "self", "module", "weak_references", "vectorcall")
    )


# A built-in function passes its `self` to its C code first. With PyObject_Call as that code, it calls `self`.
_CALLS_SELF = _MethodDefinition(
    b"simulated", ctypes.cast(_python.PyObject_Call, ctypes.c_void_p), _TAKES_ARGUMENTS_AND_KEYWORDS, None
)


class Patches(ExitStack):
    """Makes changes, and undoes them all when its block ends."""

    def set(self, owner: Any, name: str, value: object) -> None:
        """Sets an attribute of a module, an object or a class, for every thread."""
        before = vars(owner).get(name, _ABSENT)
        self.callback(_assign, owner, name, before)
        _assign(owner, name, value)

    def replace(self, owner: Any, name: str, replacement: Replacement) -> None:
        """Replaces a function or a method, for the threads of the program only."""
        real = getattr(owner, name)
        if isinstance(real, BuiltinFunctionType):
            self._redirect(real, replacement)
        else:
            self.set(owner, name, for_the_program(real, replacement))

    def _redirect(self, builtin: BuiltinFunctionType, replacement: Replacement) -> None:
        fields = _Builtin.from_address(id(builtin) + object.__basicsize__)
        if fields.self != id(builtin.__self__):
            raise NotImplementedError("ringlab cannot run programs on this interpreter; use CPython")
        real = _python.PyCFunction_NewEx(
            *map(ctypes.c_void_p, (fields.definition, fields.self, fields.module))
        )
        either = ctypes.py_object(for_the_program(real, replacement))
        _python.Py_IncRef(either)
        self.callback(_python.Py_DecRef, either)
        self.callback(_write, fields, fields.definition, fields.self, fields.vectorcall)
        _write(fields, ctypes.addressof(_CALLS_SELF), id(either.value), None)


def for_the_program(real: Callable[..., Any], replacement: Replacement) -> Callable[..., Any]:
    """Returns a function that is the replacement in a thread of the program, and the real one elsewhere."""

    @wraps(real)
    def either(*arguments: Any, **keywords: Any) -> Any:
        if scheduler := current():
            return replacement(scheduler, real, *arguments, **keywords)
        return real(*arguments, **keywords)

    return either


def _assign(owner: Any, name: str, value: object) -> None:
    try:
        delattr(owner, name) if value is _ABSENT else setattr(owner, name, value)
    except TypeError:  # A class that is written in C refuses, so its dictionary is changed directly.
        gc.get_referents(vars(owner))[0][name] = value
        _python.PyType_Modified(ctypes.py_object(owner))


def _write(fields: _Builtin, definition: int, self: int, vectorcall: int | None) -> None:
    """Writes all the fields in one step, since another thread may call the function at any moment."""
    changed = _Builtin(definition, self, fields.module, fields.weak_references, vectorcall)
    memoryview(fields).cast("B")[:] = bytes(changed)
