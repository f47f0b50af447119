"""Classifiers whose outputs obey the rules that you write."""

import importlib
from typing import TYPE_CHECKING, Any

from proviso.errors import (
    DataError,
    FormatError,
    ProvisoError,
    ProvisoNote,
    ProvisoWarning,
    RulesError,
    UnmetError,
    UsageError,
)

if TYPE_CHECKING:
    from proviso import spark as spark
    from proviso import torch as torch
    from proviso import transformers as transformers
    from proviso._native import VERSION as __version__
    from proviso.commands import audit, check, diff, fmt, import_model, init, sweep
    from proviso.estimators import Classifier, Verified
    from proviso.model import Model, load_model, train
    from proviso.objective import Objective
    from proviso.rules import Rules, compile, load

__all__ = [
    "Classifier",
    "DataError",
    "FormatError",
    "Model",
    "Objective",
    "ProvisoError",
    "ProvisoNote",
    "ProvisoWarning",
    "Rules",
    "RulesError",
    "UnmetError",
    "UsageError",
    "Verified",
    "__version__",
    "audit",
    "check",
    "compile",
    "diff",
    "fmt",
    "import_model",
    "init",
    "load",
    "load_model",
    "sweep",
    "train",
]

_HOMES = {
    "commands": ("audit", "check", "diff", "fmt", "import_model", "init", "sweep"),
    "estimators": ("Classifier", "Verified"),
    "model": ("Model", "load_model", "train"),
    "objective": ("Objective",),
    "rules": ("Rules", "compile", "load"),
    "spark": (),
    "torch": (),
    "transformers": (),
}


def __getattr__(name: str) -> Any:
    """Imports each part when it is first used. Some need large libraries, and the command none."""
    if name == "__version__":
        return importlib.import_module("proviso._native").VERSION
    for home, names in _HOMES.items():
        if name == home or name in names:
            module = importlib.import_module(f"proviso.{home}")
            return globals().setdefault(name, module if name == home else getattr(module, name))
    raise AttributeError(f"module 'proviso' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
