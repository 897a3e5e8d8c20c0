"""Builds libdirk, dirk and dirkd with make, and puts them in the package. pyproject.toml has the rest."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py
from setuptools.errors import CompileError

BUILD = "build/python"


def system_packages(jobs: list[str]) -> str:
    script = Path("scripts/deps.sh").read_text()
    sections = (script.partition(f"    {job})")[2].partition(";;")[0] for job in jobs)
    return " ".join(re.findall(r"need (\S+)", "".join(sections)))


class BuildWithNative(build_py):
    def run(self) -> None:
        super().run()
        programs = [] if os.environ.get("DIRK_PROGRAMS") == "0" else ["dirk", "dirkd"]
        built = os.environ.get("DIRK_BUILD", f"{BUILD}/native")
        # With no DEPS, make installs nothing. A newer compiler's new warning must not stop an installation.
        settings = ["DEPS=", f"BUILD={built}", f"CFLAGS={os.environ.get('CFLAGS', '-O3')} -Wno-error"]
        try:
            subprocess.run(["make", "all" if programs else "library", *settings], check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            jobs = ["library", "programs"] if programs else ["library"]
            raise CompileError(
                f"dirk did not build. It needs these Debian packages, or your system's of the same software: "
                f"{system_packages(jobs)}. `scripts/deps.sh {' '.join(jobs)}` installs them."
            ) from error
        folder = self.get_package_dir("dirk") if self.editable_mode else f"{self.build_lib}/dirk"
        for name in ("libdirk.so", *programs):
            shutil.copy(f"{built}/{name}", folder)


class PlatformDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return True


class AnyPythonWheel(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]  # ctypes needs no particular Python


setup(
    version=re.findall(r'DIRK_VERSION "(.*)"', Path("schema/version.h").read_text())[0],
    distclass=PlatformDistribution,
    cmdclass={"build_py": BuildWithNative, "bdist_wheel": AnyPythonWheel},
    options={"build": {"build_base": BUILD}},
)
