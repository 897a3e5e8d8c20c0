import os

from harness import BUILD

os.environ["DIRK_LIBRARY"] = str(BUILD / "libdirk.so")
