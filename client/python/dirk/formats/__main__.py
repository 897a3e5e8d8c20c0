"""python -m dirk.formats read FORMAT PATH [FLAG…] | write FORMAT FOLDER OUTPUT"""

import argparse
import importlib
import math
import shlex
import signal
import sys
from pathlib import Path

from .. import errors
from . import stream, survey
from .files import check_content, reading
from .recording import Options

READERS = {"lerobot": "lerobot", "hdf5": "layouts", "imitation": "imitation", "mcap": "bag"}
PACKAGES = {"h5py": "h5py", "pyarrow": "pyarrow", "av": "av", "PIL": "pillow"}
PACKAGES |= {"mcap": "mcap", "mcap_ros2": "mcap-ros2-support"}
NEEDED_TOGETHER = {"lerobot": ["pyarrow", "av"], "mcap": ["mcap", "mcap-ros2-support"]}


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _positive(text: str) -> float:
    try:
        if float(text) > 0:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"must be a number above 0, not {text!r}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m dirk.formats")
    commands = parser.add_subparsers(dest="command", required=True)
    read = commands.add_parser("read", allow_abbrev=False)
    read.add_argument("format", choices=READERS)
    read.add_argument("path", type=Path)
    read.add_argument("--no-images", action="store_true")
    for flag in ("--observation", "--images", "--action", "--choices"):
        read.add_argument(flag, type=_items, action="extend", default=[])
    for flag in ("--expert", "--reward", "--mask"):
        read.add_argument(flag)
    read.add_argument("--channels", choices=("rgb", "bgr"))
    read.add_argument("--fps", type=_positive)
    read.add_argument("--max-gap", type=_positive)
    write = commands.add_parser("write")
    write.add_argument("format", choices=("lerobot", "robomimic", "minari"))
    write.add_argument("folder", type=Path)
    write.add_argument("output", type=Path)
    return parser


def _read(name: str, path: Path, options: Options) -> None:
    if options.images and not options.observation and name != "mcap":
        raise errors.InvalidError("--images: this format tells images from vectors; choose both with --observation")
    options.observation, options.images = options.observation + options.images, []
    if options.fps == math.inf:
        raise errors.InvalidError("--fps: must be finite")
    with reading(path):
        if not path.is_dir():
            check_content(path)
        recording = importlib.import_module(f".{READERS[name]}", __package__).read(path, options)
        stream.write(recording, survey.survey(recording), sys.stdout.buffer)


def _write(name: str, folder: Path, output: Path) -> None:
    from .labeled import LabeledRuns

    if output.exists():
        raise errors.FileError(f"{output}: exists already")
    writer = importlib.import_module(f".write_{name}", __package__)
    runs = LabeledRuns(folder)
    with reading(output):
        writer.write(runs, output)
    print(". ".join(runs.notes()))


def main(arguments: list[str]) -> str | None:
    """Returns why it failed."""
    given, unknown = _parser().parse_known_args(arguments)
    flags = vars(given)
    command, name = flags.pop("command"), flags.pop("format")
    if unknown:
        return f"{unknown[0].partition('=')[0]}: does not apply to this format"
    try:
        if command == "read":
            _read(name, flags.pop("path"), Options(**flags))
        else:
            _write(name, **flags)
    except ModuleNotFoundError as error:
        package = PACKAGES.get(str(error.name).partition(".")[0])
        if package is None:
            raise
        packages = " ".join(dict.fromkeys([package, *NEEDED_TOGETHER.get(name, []), "pillow"]))
        return f"this format needs {package}. Install it with: {shlex.quote(sys.executable)} -m pip install {packages}"
    except (errors.Error, OSError) as error:
        return str(error)
    return None


if __name__ == "__main__":
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # dirk has stopped, and says why
    sys.exit(main(sys.argv[1:]))
