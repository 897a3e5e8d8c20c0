import json

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap.writer import Writer as PlainWriter
from mcap_ros2.writer import Writer
from recordings import GREEN, RED, encoded, near, picture, read, refusal, with_python

START_NS = 1_700_000_000 * 10**9
PART = "\n" + "=" * 80 + "\nMSG: "
HEADER = f"{PART}std_msgs/Header\nbuiltin_interfaces/Time stamp\nstring frame_id"
TYPES = {
    "/cmd_vel": (
        "geometry_msgs/msg/Twist",
        f"Vector3 linear\nVector3 angular{PART}geometry_msgs/Vector3\nfloat64 x\nfloat64 y\nfloat64 z",
    ),
    "/joint_states": (
        "sensor_msgs/msg/JointState",
        f"std_msgs/Header header\nstring[] name\nfloat64[] position\nfloat64[] velocity\nfloat64[] effort{HEADER}",
    ),
    "/camera/raw": (
        "sensor_msgs/msg/Image",
        "uint32 height\nuint32 width\nstring encoding\nuint8 is_bigendian\nuint32 step\nuint8[] data",
    ),
    "/camera/compressed": ("sensor_msgs/msg/CompressedImage", "string format\nuint8[] data"),
    "/scan": ("sensor_msgs/msg/LaserScan", "float32 range_min\nfloat32 range_max\nfloat32[] ranges"),
    "/clock_copy": ("team/msg/Own", f"std_msgs/Header header\nstring label\nfloat64[] values{HEADER}"),
    "/takeover": ("std_msgs/msg/Bool", "bool data"),
}
USUAL = ("--observation=/clock_copy", "--action=/cmd_vel.linear.x")


def save(path, messages):
    """Each message is (milliseconds, topic, content)."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file, Writer(file, chunk_size=2000) as writer:
        schemas = {topic: writer.register_msgdef(*definition) for topic, definition in TYPES.items()}
        for ms, topic, content in messages:
            writer.write_message(topic, schemas[topic], content, START_NS + ms * 10**6)
    return path


def commands(times):
    return [(ms, "/cmd_vel", {"linear": {"x": float(ms)}, "angular": {"z": -1.0}}) for ms in times]


def clock(times):
    return [(ms, "/clock_copy", {"values": [float(ms)]}) for ms in times]


def test_without_flags_it_lists_the_topics(tmp_path):
    path = save(tmp_path / "a.mcap", commands(range(3)) + clock([0]))
    assert "/cmd_vel     geometry_msgs/msg/Twist, 3 messages" in refusal("mcap", path)
    assert "no messages on /odom" in refusal("mcap", path, "--observation=/odom", "--action=/cmd_vel")
    assert "/cmd_vel.linear.x" in refusal("mcap", path, USUAL[0], "--action=/cmd_vel.linear.w")


def test_a_step_has_the_latest_messages_and_never_a_later_one(tmp_path):
    sensed = np.cumsum(np.random.default_rng(1).integers(5, 60, 90)).tolist()
    result = read("mcap", save(tmp_path / "a.mcap", commands(range(100, 2001, 100)) + clock(sensed[:60])), *USUAL)
    ticks = 100 + np.round(result.all("time") * 1000)
    assert result.header["spec"]["fps"] == 10 and ticks.tolist() == list(range(100, 2001, 100))
    assert result.all("action")[:, 0].tolist() == ticks.tolist()
    assert result.all("observation.clock_copy")[:, 0].tolist() == [max(t for t in sensed[:60] if t <= n) for n in ticks]


def test_a_silence_ends_the_episode(tmp_path):
    times = [*range(0, 1000, 100), *range(5000, 5500, 100)]
    paused = save(tmp_path / "paused.mcap", commands(times) + clock(times))
    assert read("mcap", paused, *USUAL).all("action")[:, 0].tolist() == times
    idle = save(tmp_path / "idle.mcap", commands(times) + clock(range(0, 5500, 100)))
    result = read("mcap", idle, *USUAL)
    assert result.lengths == [15, 5] and "/cmd_vel for 0.5 s" in result.notes
    assert read("mcap", idle, *USUAL, "--max-gap=inf", "--fps=5").lengths == [28]


def test_joints_are_matched_by_name_across_orders_and_publishers(tmp_path):
    messages = commands(range(0, 1000, 100))
    for ms in range(0, 1000, 20):
        arm = [("shoulder", 1.0), ("elbow", 2.0)][:: 1 if ms % 60 == 0 else -1]
        for joints in (arm, [("gripper", ms / 1000)])[: 2 if ms % 40 == 0 else 1]:
            names, positions = map(list, zip(*joints, strict=True))
            messages.append((ms, "/joint_states", {"name": names, "position": positions}))
    path = save(tmp_path / "a.mcap", messages)
    result = read("mcap", path, "--observation=arm=/joint_states", "--action=/cmd_vel.linear.x,/cmd_vel.angular.z")
    assert result.fields["arm"]["names"] == ["shoulder", "elbow", "gripper"]
    assert result.all("observation.arm")[:3].tolist() == [[1, 2, 0], [1, 2, 0.08], [1, 2, 0.2]]
    assert result.action["names"] == ["linear.x", "angular.z"]
    assert "has no numbers under velocity" in refusal("mcap", path, "--observation=/joint_states.velocity", USUAL[1])


def raw(encoding, pixel, padding=0):
    line = bytes(pixel) * 48 + bytes(padding)
    width = 96 if "yuv" in encoding else 48
    return {"height": 32, "width": width, "encoding": encoding, "step": len(line), "data": line * 32}


@pytest.mark.parametrize(
    ("topic", "content", "colour"),
    [
        ("/camera/raw", raw("rgb8", RED), RED),
        ("/camera/raw", raw("bgr8", RED[::-1], padding=4), RED),
        ("/camera/raw", raw("bgra8", (*RED[::-1], 255)), RED),
        ("/camera/raw", raw("mono8", [90]), (90, 90, 90)),
        ("/camera/raw", raw("yuv422_yuy2", [81, 90, 81, 240]), (255, 0, 0)),
        ("/camera/raw", raw("yuv422", [90, 81, 240, 81]), (255, 0, 0)),
        ("/camera/compressed", {"format": "rgb8; jpeg compressed bgr8", "data": encoded(picture(GREEN))}, GREEN),
    ],
)
def test_images_keep_their_colours_and_a_held_frame_is_sent_once(tmp_path, topic, content, colour):
    path = save(tmp_path / "a.mcap", commands(range(0, 400, 100)) + [(ms, topic, content) for ms in (0, 200)])
    result = read("mcap", path, f"--observation=front={topic}", USUAL[1], "--fps=10")
    assert near(result.colours("front"), [colour] * 4)
    assert [bool(frame) for frame in result.rollouts[0].frames("front")] == [True, False, True, False]


def test_a_depth_image_is_refused_by_its_encoding(tmp_path):
    path = save(tmp_path / "a.mcap", [*commands([0, 100]), (0, "/camera/raw", raw("16UC1", [0, 1]))])
    assert "has the encoding 16UC1" in refusal("mcap", path, "--observation=/camera/raw", USUAL[1])


def test_a_flag_holds_until_it_changes_and_a_scans_infinities_are_its_limits(tmp_path):
    scan = {"range_min": 0.25, "range_max": 8.0, "ranges": [1.5, np.inf, -np.inf, np.nan]}
    messages = commands(range(0, 2000, 100)) + [(ms, "/scan", scan) for ms in range(0, 2000, 100)]
    messages += [(450, "/takeover", {"data": True}), (1750, "/takeover", {"data": False})]
    result = read("mcap", save(tmp_path / "a.mcap", messages), "--observation=/scan", USUAL[1], "--expert=/takeover")
    assert np.flatnonzero(result.all("expert")).tolist() == list(range(5, 18))
    assert result.all("observation.scan")[0].tolist() == [1.5, 8, 0.25, 8]


def test_a_bags_pieces_join_and_other_bags_do_not(tmp_path):
    for name, times in {
        "one/one_9": range(0, 500, 100),
        "one/one_10": range(500, 900, 100),
        "two": [900, 1000],
    }.items():
        save(tmp_path / f"{name}.mcap", commands(times) + clock(times))
    (tmp_path / "one/metadata.yaml").write_text(json.dumps({"relative_file_paths": ["../two.mcap"]}))
    assert read("mcap", tmp_path, *USUAL).lengths == [9, 2]
    assert read("mcap", tmp_path / "one", *USUAL).lengths == [9]


def test_a_file_without_an_index_and_slightly_out_of_order(tmp_path):
    indexed = save(tmp_path / "a.mcap", commands(range(0, 500, 100)) + clock(range(0, 500, 100)))
    with indexed.open("rb") as source, (tmp_path / "b.mcap").open("wb") as file:
        writer, channels = PlainWriter(file, use_chunking=False, use_statistics=False), {}
        writer.start()
        for schema, channel, message in make_reader(source).iter_messages(log_time_order=False):
            if channel.topic not in channels:
                number = writer.register_schema(schema.name, schema.encoding, schema.data)
                channels[channel.topic] = writer.register_channel(channel.topic, "cdr", number)
            writer.add_message(channels[channel.topic], message.log_time, message.data, message.log_time)
        writer.finish()
    result = read("mcap", tmp_path / "b.mcap", *USUAL)
    assert (
        result.all("action")[:, 0].tolist()
        == result.all("observation.clock_copy")[:, 0].tolist()
        == [0, 100, 200, 300, 400]
    )


def test_bags_that_cannot_be_read_say_what_to_do(tmp_path):
    path = save(tmp_path / "a.mcap", commands([0, 100]) + clock([0]) + [(100, "/clock_copy", {"values": []})])
    assert "lacks values.0" in refusal("mcap", path, *USUAL)
    path.write_bytes(path.read_bytes()[:-100])
    assert "mcap recover" in refusal("mcap", path, *USUAL)
    path.rename(tmp_path / "a.db3")
    assert "ros2 bag convert" in refusal("mcap", tmp_path, *USUAL)


def test_through_dirk_import(tmp_path, start_server):
    server, times = with_python(start_server("--launcher", "none")), range(0, 1000, 100)
    frames = [(ms, "/camera/raw", raw("rgb8", RED)) for ms in times[::2]]
    save(tmp_path / "bag/bag_0.mcap", commands(times) + frames + [(650, "/takeover", {"data": True})])
    assert "std_msgs/msg/Bool" in server.cli("import", tmp_path / "bag", "--task", "t", check=False).stderr
    flags = ["--images", "front=/camera/raw", "--action", "/cmd_vel.linear.x", "--expert", "/takeover"]
    server.cli("import", tmp_path / "bag", "--task", "t", *flags, "--fps", "10", "--max-gap", "600")
    rows = [(row["action"], row["source"], list(row["observation"])) for row in server.operator.rows("t")]
    assert rows == [([ms], "takeover", ["front"]) for ms in (700, 800, 900)]
