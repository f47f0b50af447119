"""A plugin for the sanitized run: hides the C compiler from tests that are not about compiling.

Their rules then run on the interpreter. That is quicker than compiling them, and the sanitizers see
the interpreter, while they never see a rule file's shared object.
"""

import functools
import re

import pytest


@functools.cache
def is_about_compiling(module):
    return bool(re.search(r'compile|\.so\b|PROVISO_CACHE|"engine"', module.read_text()))


@pytest.fixture(autouse=True)
def no_compiler(request, monkeypatch):
    if not is_about_compiling(request.path):
        monkeypatch.setenv("PROVISO_CC", "no-such-compiler")
