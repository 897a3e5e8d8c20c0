"""The ctypes declarations against the headers."""

import ctypes
import os
import re
import subprocess
import sys

from harness import ROOT

from dirk import native, native_worker


def test_layouts_and_constants_are_those_of_the_headers(tmp_path):
    expected = {"DIRK_F32": native.F32, "DIRK_F64": native.F64, "DIRK_RGB": native.RGB, "DIRK_IMAGE": native.IMAGE}
    expected |= {"DIRK_SUCCESS": native.RESULTS[True], "DIRK_FAILURE": native.RESULTS[False]}
    expected |= {"DIRK_ID_SIZE": native.ID_BYTES, "DIRK_PATH_SIZE": native_worker.PATH_BYTES}

    def snake(name):
        return re.sub(r"(?<=.)([A-Z])", r"_\1", name).lower()

    for status, exception in native.EXCEPTIONS.items():
        expected["DIRK_" + snake(exception.__name__.removesuffix("Error")).upper().replace("FILE", "IO")] = status
    structures = [kind for kind in ctypes.Structure.__subclasses__() if kind.__module__.startswith(native.__name__)]
    assert native.Step in structures
    for structure in structures:
        name = f"dirk_{snake(structure.__name__)}"
        expected[f"sizeof({name})"] = ctypes.sizeof(structure)
        for member, _ in structure._fields_:
            expected[f"offsetof({name}, {member})"] = getattr(structure, member).offset
            expected[f"sizeof((({name} *)0)->{member})"] = getattr(structure, member).size
    checks = (f'_Static_assert({expression} == {value}, "{expression}");\n' for expression, value in expected.items())
    (tmp_path / "check.c").write_text('#include "dirk_live.h"\n#include "dirk_worker.h"\n' + "".join(checks))
    includes = [f"-I{ROOT / folder}" for folder in ("schema", "client/lib", "client/policy")]
    subprocess.run(["cc", "-fsyntax-only", *includes, tmp_path / "check.c"], check=True)


def test_a_missing_library_says_what_to_do(tmp_path):
    env = os.environ | {"DIRK_LIBRARY": str(tmp_path / "libdirk.so"), "PYTHONPATH": str(ROOT / "client/python")}
    result = subprocess.run([sys.executable, "-c", "import dirk"], env=env, capture_output=True, text=True)
    assert re.search(r"ImportError: .*libdirk\.so.*pip install", result.stderr)
