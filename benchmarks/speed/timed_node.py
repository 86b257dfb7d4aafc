"""`retinode`, noting in the file that ANALYSIS_SECONDS names the CPU time of each call into `analysis`.

Workers import their parent's main module, so the same happens in them.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from unittest.mock import patch

from dicom_node.cli import app

_ENTRANCES = (
    "dicom_node.work.examining.examine",
    "assessment.comparing.compare",
    "assessment.tracking.lesion_views",
    "assessment.assessing.Mosaic",
)


@contextmanager
def _noting() -> Iterator[None]:
    start = time.thread_time()
    yield
    with Path(os.environ["ANALYSIS_SECONDS"]).open("a") as file:
        print(time.thread_time() - start, file=file)


if __name__ == "__main__":
    app()
else:
    for target in _ENTRANCES:
        patch(target, _noting()(resolve_name(target))).start()
