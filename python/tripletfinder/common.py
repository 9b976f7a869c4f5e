"""Errors, optional packages, and files by their format. Needs no NumPy."""

import contextlib
import importlib
import inspect
import os
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

FilePath = str | os.PathLike[str]

NATIVE = Path(__file__).parent / "native"
PROGRAM = NATIVE / "tripletfinder"

EXIT_FAILED, EXIT_USAGE, EXIT_SKIPPED = 1, 2, 3

SIGNATURES = {b"root\0": "root", b"PAR1": "parquet", b"\x93NUMPY": "npy"}
SUFFIXES = {".root": "root", ".parquet": "parquet", ".npy": "npy"}
FOREIGN = ("root", "parquet", "trackml")  # the formats that the compiled command lacks
EXTRAS = {"uproot": "root", "awkward": "root", "pyarrow": "parquet", "matplotlib": "plot", "pandas": "pandas"}


class Error(Exception):
    """Bad hits, a bad setting or file, a missing package, or a failure of the device."""


class HitWarning(UserWarning):
    """Hits were dropped or skipped, or look wrong."""


def warn(message: str) -> None:
    """Blames the caller's line, so that a warning shown once for each place is shown for each of theirs."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in (__package__, "contextlib"):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, HitWarning, stacklevel=level)


def need(module: str) -> Any:
    """Imports an optional package, or says how to install it."""
    package = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise Error(
            f"this needs {package} ({error}): pip install {package}, "
            f"or install tripletfinder with its [{EXTRAS[package]}] extra"
        ) from error


def input_format(path: FilePath) -> str:
    """By content. A pipe is left unread, and like a missing file counts as CSV."""
    if os.path.isdir(path):
        return "trackml"
    if os.path.isfile(path) and os.access(path, os.R_OK):
        with open(path, "rb") as file:
            start = file.read(8)
        return next((name for signature, name in SIGNATURES.items() if start.startswith(signature)), "csv")
    return "csv"


def output_format(path: FilePath) -> str:
    return SUFFIXES.get(Path(path).suffix.lower(), "csv")


def check_output(path: FilePath, inputs: Iterable[FilePath]) -> None:
    if not Path(path).absolute().parent.is_dir():
        raise Error(f"cannot write {path}: there is no such folder")
    if not os.path.isfile(path):
        return
    for source in inputs:
        for file in Path(source).glob("event*-*.csv*") if os.path.isdir(source) else [source]:
            if os.path.exists(file) and os.path.samefile(path, file):
                raise Error(f"{path} is an input, and will not be written over")


@contextlib.contextmanager
def staged(path: FilePath, inputs: Iterable[FilePath] = ()) -> Iterator[Path]:
    """A hidden name to write to. The file takes its real name if all went well."""
    check_output(path, inputs)
    if os.path.exists(path) and not os.path.isfile(path):
        yield Path(path)
        return
    final = Path(path).resolve()
    hidden = final.with_name(f".{os.urandom(4).hex()}.{final.name}")
    try:
        yield hidden
        hidden.replace(final)
    except OSError as error:
        raise Error(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        hidden.unlink(missing_ok=True)


@contextlib.contextmanager
def reading(path: FilePath) -> Iterator[None]:
    """Names the file in whatever another package's reader raises on a damaged one."""
    try:
        yield
    except (Error, MemoryError):
        raise
    except Exception as error:
        raise Error(f"cannot read {path}: {' '.join(str(error).split())}") from error
