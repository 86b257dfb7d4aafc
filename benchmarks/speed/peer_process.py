"""Runs in the peer's own environment, because the peer is AGPL. Answers each line of input with one of JSON."""

import json
import sys
import time

import cv2
import numpy as np
from rtnls_registration import Registration  # type: ignore[import-not-found]

cv2.setNumThreads(1)
for line in sys.stdin:
    pair = np.load(line.strip())
    fixed, moving = pair["fixed"], pair["moving"]
    start = time.process_time()
    registration = Registration()
    registration.set_reference(moving)
    registration.set_target(fixed)
    transform = registration.run()
    seconds = time.process_time() - start
    print(json.dumps([seconds, np.asarray(transform.apply(pair["points"])).tolist()]), flush=True)
