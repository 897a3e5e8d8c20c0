"""Write recordings, run `dirk import` on them, and read back what a task holds."""

import itertools
import json
import subprocess

import safetensors.numpy
from harness import BUILD
from scenario import picture


def dry(path, *flags, env=None):
    return subprocess.run(
        [BUILD / "dirk", "import", path, "--dry-run", "--json", *map(str, flags)],
        env={"DIRK_URL": "no server is needed"} | (env or {}),
        capture_output=True,
        text=True,
        errors="replace",
        timeout=120,
    )


def understood(path, *flags):
    result = dry(path, *flags)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def refusal(path, *flags, env=None):
    result = dry(path, *flags, env=env)
    assert result.returncode == 1 and not result.stdout, result
    return result.stderr


def imported(server, path, *flags, task="t"):
    return json.loads(server.cli("import", path, "--task", task, "--json", *flags).stdout)


def listed(server, task="t"):
    return server.operator.get(f"/tasks/{task}/rollouts?limit=1000")["rollouts"][::-1]


def tensors(server, rollout, task="t", query=""):
    reply = server.operator.ok("GET", f"/tasks/{task}/rollouts/{rollout}?format=safetensors{query}")
    return safetensors.numpy.load(reply.body)


def frames(steps, field):
    data, offsets = steps[f"observation.{field}"], steps[f"observation.{field}.offsets"]
    return [data[start:end].tobytes() for start, end in itertools.pairwise(offsets)]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def udacity_rows(folder, tenths, steering=0.25, prefix="C:\\My Data\\IMG\\"):
    """Writes the images of a step at each of those tenths of a second, and returns the log's cells."""
    rows = []
    for tenth in tenths:
        stamp = f"2020_01_02_03_{tenth // 600:02}_{tenth // 10 % 60:02}_{tenth % 10}00"
        names = [f"{camera}_{stamp}.jpg" for camera in ("center", "left", "right")]
        for index, name in enumerate(names):
            write(folder / "IMG" / name, picture(80 * index + tenth % 50))
        rows.append([prefix + name for name in names] + [str(steering), "1", "0", "7.5E-05"])
    return rows


def joined(rows, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def tub_record(index, **more):
    return {
        "_index": index,
        "_session_id": "24-01-01_0",
        "_timestamp_ms": 1700000000000 + 50 * index,
        "cam/image_array": f"{index}_cam_image_array_.jpg",
        "user/angle": index / 16,
        "user/mode": "user",
        "user/throttle": 0.5,
    } | more


def write_tub(folder, records, deleted=(), inputs=None, image=None, catalog_size=4):
    inputs = {"cam/image_array": "image_array", "user/angle": "float", "user/throttle": "float"} | (inputs or {})
    paths = []
    for first in range(0, len(records), catalog_size):
        paths.append(f"catalog_{len(paths)}.catalog")
        write(folder / paths[-1], "".join(json.dumps(record) + "\n" for record in records[first:][:catalog_size]))
    for record in records:
        if record["_index"] not in deleted:
            write(folder / "images" / record["cam/image_array"], image or picture(record["_index"] % 256))
    lines = [list(inputs), list(inputs.values()), {}, {}, {"paths": paths, "deleted_indexes": list(deleted)}]
    write(folder / "manifest.json", "".join(json.dumps(line) + "\n" for line in lines))
    return folder
