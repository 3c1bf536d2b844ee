"""Real Qt objects under the rules of PythonQt, Slicer's binding.

A property is an attribute and hides its getter; an unknown attribute can be neither read nor set; signals are named by
their C++ signature; enums are flat. Where PythonQt prints a warning and carries on, this layer raises.
"""

import enum
import importlib
import inspect
import os
import sys
import types
from functools import cache

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
BINDING = os.environ.get("GBM_QT_BINDING", "PyQt5")
QtCore, QtGui, QtWidgets, QtTest = (
    importlib.import_module(f"{BINDING}.{part}") for part in ("QtCore", "QtGui", "QtWidgets", "QtTest")
)


def native(value):
    """The binding's own object behind a wrapped one."""
    if isinstance(value, list | tuple):
        return type(value)(map(native, value))
    return value._native if isinstance(value, Wrapped) else value


def wrap(value):
    if isinstance(value, list):
        return [wrap(item) for item in value]
    if not isinstance(value, QtCore.QObject):
        return value
    if not hasattr(value, "_wrapper"):
        Wrapped.__new__(wrapper_class(type(value)))._adopt(value)
    return value._wrapper


def _member(owner, name):
    found = getattr(owner, "exec" if name == "exec_" else name)
    if isinstance(found, type):
        raise AttributeError(f"PythonQt's enums are flat: leave out {name}")
    if isinstance(found, enum.Enum) or not callable(found):
        return found
    return lambda *arguments: wrap(found(*native(arguments)))


def call_slot(slot, arguments):
    """Surplus arguments are dropped for plain functions and methods only, and an exception goes no further."""
    if inspect.isfunction(slot) or inspect.ismethod(slot):
        code = slot.__code__
        if not code.co_flags & inspect.CO_VARARGS:
            arguments = arguments[: code.co_argcount - inspect.ismethod(slot)]
    try:
        slot(*arguments)
    except Exception:
        sys.excepthook(*sys.exc_info())


class _WrapperType(type):
    def __getattr__(cls, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return _member(cls._native_type, name)


class Wrapped(metaclass=_WrapperType):
    """A QObject. A stand-in for one of Slicer's classes lists its extra signals in `_signals`."""

    _signals = ()

    def __init__(self, *arguments):
        self._adopt(self._native_type(*native(arguments)))

    def _adopt(self, target):
        self._native, self._connections = target, []
        target._wrapper = self

    def _property(self, name):
        described = self._native.metaObject()
        index = described.indexOfProperty("objectName" if name == "name" else name)
        return described.property(index) if index >= 0 and name != "singleShot" else None

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        described = self._property(name)
        return wrap(self._native.property(described.name())) if described else _member(self._native, name)

    def __setattr__(self, name, value):
        if name.startswith("_") or isinstance(inspect.getattr_static(type(self), name, None), property):
            object.__setattr__(self, name, value)
            return
        described = self._property(name)
        if not described or not described.isWritable():
            raise AttributeError(f"{name} is not a writable property of {type(self).__name__}")
        if isinstance(value, float) and described.typeName() == "int":
            raise TypeError(f"{name} takes an int")
        name = described.name()
        getattr(self._native, f"set{name[0].upper()}{name[1:]}")(native(value))

    def connect(self, signature, slot):
        if signature not in self._signals and all(signature != known for known, _slot in self._connections):
            self._forward(signature)
        self._connections.append((signature, slot))
        return True

    def disconnect(self, signature, slot):
        self._connections[self._connections.index((signature, slot))] = (signature, lambda: None)
        return True

    def _forward(self, signature):
        if self._native.metaObject().indexOfSignal(signature) < 0:
            raise AttributeError(f"{type(self).__name__} has no signal {signature}")
        name, _, parameters = signature[:-1].partition("(")
        signal, count = getattr(self._native, name), len(parameters.split(",")) if parameters else 0
        if parameters == "bool":
            signal[bool].connect(lambda value: self._emit(signature, value))
        else:
            signal.connect(lambda *arguments: self._emit(signature, *map(wrap, arguments[:count])))

    def _emit(self, signature, *arguments):
        for known, slot in list(self._connections):
            if known == signature and not self._native.signalsBlocked():
                call_slot(slot, arguments)


@cache
def wrapper_class(native_type):
    return _WrapperType(native_type.__name__, (Wrapped,), {"_native_type": native_type})


class _Namespace:
    def __getattr__(self, name):
        return _member(QtCore.Qt, name)


def _find_class(name):
    for part in (QtCore, QtGui, QtWidgets):
        found = getattr(part, name, None) if name.startswith("Q") else None
        if found is not None:
            return wrapper_class(found) if issubclass(found, QtCore.QObject) else found
    raise AttributeError(f"module 'qt' has no attribute {name!r}")


qt = types.ModuleType("qt")
qt.Qt = _Namespace()
qt.__getattr__ = _find_class
