"""Classifiers whose outputs obey the rules that you write."""

import importlib
from typing import TYPE_CHECKING, Any

from proviso._native import VERSION as __version__
from proviso.commands import audit, check, diff, fmt, import_model, init, sweep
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
from proviso.model import Model, load_model, train
from proviso.objective import Objective
from proviso.rules import Rules, compile, load

if TYPE_CHECKING:
    from proviso import spark as spark
    from proviso import torch as torch
    from proviso import transformers as transformers
    from proviso.estimators import Classifier, Verified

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


def __getattr__(name: str) -> Any:
    """Imports the parts that need large libraries only when they are first used."""
    if name in ("spark", "torch", "transformers"):
        return importlib.import_module(f"proviso.{name}")
    if name in ("Classifier", "Verified"):
        return getattr(importlib.import_module("proviso.estimators"), name)
    raise AttributeError(f"module 'proviso' has no attribute {name!r}")
