"""dirk_worker.h and dirk_dataset.h, in ctypes."""

import ctypes
from ctypes import POINTER, Structure, c_bool, c_char_p, c_double, c_int64, c_size_t, c_void_p

from .native import ClientOptions, _checked, _plain

PATH_BYTES = 4096
Listener = ctypes.CFUNCTYPE(None, c_char_p)


class WorkerOptions(Structure):
    _fields_ = (
        ("client", ClientOptions),
        ("kind", c_char_p),
        ("selects", c_bool),
        ("idle_exit_s", c_double),
        ("stall_s", c_double),
        ("complain", Listener),
        ("stalled", Listener),
    )


class DatasetOptions(Structure):
    _fields_ = (
        ("version", c_int64),
        ("frames", c_bool),
        ("shared", c_bool),
        ("progress", c_void_p),
        ("context", c_void_p),
        ("epoch", c_char_p),
    )


_OUT = POINTER(c_void_p)
worker_open = _checked("worker_open", POINTER(WorkerOptions), _OUT)
worker_free = _plain("worker_free", None, c_void_p)
worker_next = _checked("worker_next", c_void_p, POINTER(c_char_p))
worker_log = _plain("worker_log", None, c_void_p, c_char_p, c_size_t)
worker_progress = _plain("worker_progress", None, c_void_p, c_double)
worker_metric = _checked("worker_metric", c_void_p, c_char_p, c_double)
worker_cancelled = _plain("worker_cancelled", c_bool, c_void_p)
worker_pull = _checked("worker_pull", c_void_p, c_char_p, _OUT)
worker_fetch_previous = _checked("worker_fetch_previous", c_void_p, c_char_p)
worker_send_policy = _checked("worker_send_policy", c_void_p, c_char_p, c_char_p)
worker_send_selection = _checked("worker_send_selection", c_void_p, c_char_p)
worker_fail = _plain("worker_fail", None, c_void_p, c_char_p)

cache_folder = _checked("cache_folder", c_void_p, c_char_p, c_char_p)
dataset_pull = _checked("dataset_pull", c_void_p, c_char_p, c_char_p, POINTER(DatasetOptions), _OUT)
dataset_free = _plain("dataset_free", None, c_void_p)

policy_push = _checked("policy_push", c_void_p, c_char_p, c_char_p, c_char_p, POINTER(c_int64))
policy_save = _checked("policy_save", c_char_p, c_size_t, c_char_p, c_char_p)
