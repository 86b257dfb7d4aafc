"""The one loader of shipped models."""

import hashlib
import os
from functools import cache

import cv2
import numpy as np

from analysis.arrays import Array, Floats, Mask
from analysis.manifest import MANIFEST, MODELS

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import

import onnxruntime  # noqa: E402

_COARSEST_STRIDE = 32

# The models run in turn, so they share one arena. With one each, and planned buffers, they take twice the memory.
onnxruntime.create_and_register_allocator(
    onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    ),
    onnxruntime.OrtArenaCfg({}),
)


def _weights(name: str) -> bytes:
    return (MODELS / f"{name}.onnx").read_bytes()


@cache
def _session(name: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # Workers are processes, one to a core, so more threads would only fight.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False
    options.add_session_config_entry("session.use_env_allocators", "1")
    return onnxruntime.InferenceSession(_weights(name), options, providers=["CPUExecutionProvider"])


def run_model(name: str, *inputs: Array) -> list[Array]:
    """Run `analysis/models/<name>.onnx` on its inputs, in order."""
    session = _session(name)
    feed = {port.name: value for port, value in zip(session.get_inputs(), inputs, strict=True)}
    outputs: list[Array] = session.run(None, feed)
    return outputs


def run_maps(name: str, planes: Floats, field: Mask) -> Floats:
    """A segmenting network's probability maps for C×H×W planes; zero outside the field, which is skipped."""
    _, top, _, height = cv2.boundingRect(field.view(np.uint8))
    rows = slice(top - top % _COARSEST_STRIDE, top + height + -(top + height) % _COARSEST_STRIDE)
    (logits,) = run_model(name, np.ascontiguousarray(planes[None, :, rows]))
    maps = np.zeros((logits.shape[1], *field.shape), np.float32)
    squashed = np.tanh(logits[0] / 2, out=logits[0])  # the logistic function this way is several times quicker
    squashed += 1
    np.multiply(squashed, field[rows] * np.float32(0.5), out=maps[:, rows])
    return maps


def release_buffers() -> None:
    """Give back the 200 MB that the models keep between runs. onnxruntime does that only at the end of one."""
    session, options = _session("graders"), onnxruntime.RunOptions()
    options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
    (port,) = session.get_inputs()
    session.run(None, {port.name: np.zeros((1, port.shape[-1]), np.float32)}, options)


@cache
def fingerprint(*names: str) -> str:
    """Eight hex digits that change when any of the named models does, or any threshold."""
    return hashlib.sha256(b"".join(map(_weights, names)) + MANIFEST.read_bytes()).hexdigest()[:8]
