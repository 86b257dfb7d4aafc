"""The one loader of shipped models."""

import hashlib
import os
from functools import cache
from importlib.resources import files

from analysis.arrays import Array

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import

import onnxruntime  # noqa: E402


def _weights(name: str) -> bytes:
    return (files("analysis") / "models" / f"{name}.onnx").read_bytes()


@cache
def _session(name: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # Workers are processes, one to a core, so more threads would only fight.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(_weights(name), options, providers=["CPUExecutionProvider"])


def run_model(name: str, *inputs: Array) -> list[Array]:
    """Run `analysis/models/<name>.onnx` on its inputs, in order."""
    session = _session(name)
    feed = {port.name: value for port, value in zip(session.get_inputs(), inputs, strict=True)}
    outputs: list[Array] = session.run(None, feed)
    return outputs


@cache
def fingerprint(*names: str) -> str:
    """Eight hex digits that change when any of the named models does."""
    return hashlib.sha256(b"".join(map(_weights, names))).hexdigest()[:8]
