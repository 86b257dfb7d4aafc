"""STAPLE (Warfield, Zou and Wells 2004): one truth from several graders' masks."""

from collections.abc import Sequence

import numpy as np

from analysis import Mask

_ROUNDS = 50
_CERTAINTY = 1e-6


def staple(masks: Sequence[Mask]) -> Mask:
    """Estimate each grader's sensitivity and specificity and the truth together, by expectation maximisation."""
    if len(masks) == 1:
        return masks[0]
    # Pixels with the same votes behave alike, so the rounds run on the few patterns and not on every pixel.
    codes = sum(mask.astype(np.int64) << grader for grader, mask in enumerate(masks))
    patterns, pattern_of, counts = np.unique(codes, return_inverse=True, return_counts=True)
    votes = (patterns[:, None] >> np.arange(len(masks))) & 1 > 0
    truth = votes.mean(axis=1)
    for _ in range(_ROUNDS):
        prior = np.average(truth, weights=counts)  # the votes' own mean would count careless graders' noise
        present, absent = counts * truth, counts * (1 - truth)
        sensitivity, false_rate = (
            np.clip(weight @ votes / max(weight.sum(), _CERTAINTY), _CERTAINTY, 1 - _CERTAINTY)
            for weight in (present, absent)
        )
        if_present = prior * np.where(votes, sensitivity, 1 - sensitivity).prod(axis=1)
        if_absent = (1 - prior) * np.where(votes, false_rate, 1 - false_rate).prod(axis=1)
        truth = if_present / (if_present + if_absent)
    merged: Mask = (truth >= 0.5)[pattern_of].reshape(masks[0].shape)
    return merged
