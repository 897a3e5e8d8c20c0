"""Finding the programs that belong to this package's libdirk."""

import os
import shutil
from pathlib import Path

from . import errors, native


def find_program(name: str) -> Path:
    """The one beside the library, as in a build folder or the package, or else on the PATH."""
    beside = str(Path(native._library._name).parent)
    if found := shutil.which(name, path=os.pathsep.join([beside, *os.get_exec_path()])):
        return Path(found)
    raise errors.NotFoundError(f"the program {name} is neither in {beside} nor on the PATH")
