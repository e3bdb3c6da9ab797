"""Marks for the tests that cannot run on Windows, or under Wine."""

import ctypes
import sys

import pytest

IS_WINDOWS = sys.platform == "win32"
IS_WINE = IS_WINDOWS and hasattr(ctypes.windll.ntdll, "wine_get_version")


def windows_lacks(what):
    return pytest.mark.skipif(IS_WINDOWS, reason=f"Windows lacks {what}")


def wine_lacks(what):
    return pytest.mark.skipif(IS_WINE, reason=f"Wine lacks {what}")


counts_processes = pytest.mark.skipif(
    IS_WINDOWS and sys.prefix != sys.base_prefix, reason="a venv on Windows runs each Python as two processes"
)
