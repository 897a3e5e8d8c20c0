"""dirk_live.h, in ctypes."""

from ctypes import POINTER, Structure, c_bool, c_char_p, c_double, c_int, c_size_t, c_void_p

from .native import Value, _checked


class LiveOptions(Structure):
    _fields_ = (("unit", c_char_p), ("max_age_s", c_double), ("stopped", c_bool), ("simulated", c_bool))


class LiveTick(Structure):
    _fields_ = (
        ("observation", POINTER(Value)),
        ("observation_count", c_size_t),
        ("proposed", c_char_p),
        ("asks", c_bool),
        ("reward", POINTER(c_double)),
        ("time_s", POINTER(c_double)),
        ("ended", c_bool),
        ("result", c_int),
    )


class LiveDecision(Structure):
    _fields_ = (("mode", c_int), ("reset", c_bool), ("rollout", c_char_p), ("trouble", c_char_p))


start = _checked("live_start", c_void_p, POINTER(LiveOptions))
step = _checked("live_step", c_void_p, POINTER(LiveTick), c_void_p, c_size_t, POINTER(LiveDecision))
end = _checked("live_end", c_void_p)
