"""Builds libdirk with make, and puts it in the package. pyproject.toml has the rest."""

import os
import re
import subprocess
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py
from setuptools.errors import CompileError

BUILD = "build/python"


def system_packages() -> str:
    section = Path("scripts/deps.sh").read_text().partition("    library)")[2].partition(";;")[0]
    return " ".join(re.findall(r"need (\S+)", section))


class BuildWithLibrary(build_py):
    def run(self) -> None:
        super().run()
        # With no DEPS, make installs nothing. A newer compiler's new warning must not stop an installation.
        flags = os.environ.get("CFLAGS", "-O3") + " -Wno-error"
        try:
            subprocess.run(["make", "library", "DEPS=", f"BUILD={BUILD}/libdirk", f"CFLAGS={flags}"], check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise CompileError(
                f"libdirk did not build. It needs these Debian packages, or your system's of the same software: "
                f"{system_packages()}. `scripts/deps.sh library` installs them."
            ) from error
        folder = self.get_package_dir("dirk") if self.editable_mode else f"{self.build_lib}/dirk"
        self.copy_file(f"{BUILD}/libdirk/libdirk.so", f"{folder}/libdirk.so")


class PlatformDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return True


class AnyPythonWheel(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]  # ctypes needs no particular Python


setup(
    version=re.findall(r'DIRK_VERSION "(.*)"', Path("schema/version.h").read_text())[0],
    distclass=PlatformDistribution,
    cmdclass={"build_py": BuildWithLibrary, "bdist_wheel": AnyPythonWheel},
    options={"build": {"build_base": BUILD}},
)
