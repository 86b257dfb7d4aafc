"""Namespaces of a run's own: a network with only loopback, private mounts, and no process that outlives it."""

import os
import socket
import sys

_INSIDE = "BENCHMARK_ISOLATED"


def isolate() -> None:
    """Start this program again inside them, unless it is already there."""
    if not os.environ.get(_INSIDE):
        unshare = ["unshare", "-rmnp", "--kill-child", "--mount-proc"]
        again = ["sh", "-c", 'ip link set lo up && "$@"; exit', "sh", sys.executable, *sys.orig_argv[1:]]
        one_thread = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        os.execvpe("unshare", [*unshare, *again], os.environ | one_thread | {_INSIDE: "1"})
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
