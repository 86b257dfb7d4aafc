"""What Linux says of a running process."""

import os
import re
from pathlib import Path


def peak_megabytes(pid: int) -> int:
    return _megabytes(pid, "VmHWM")


def resident_megabytes(pid: int) -> int:
    return _megabytes(pid, "VmRSS")


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _megabytes(pid: int, field: str) -> int:
    return int(re.findall(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) // 1024
