"""The two change classifiers behind one interface."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import dist

import numpy as np
from scipy.special import softmax

from analysis.arrays import Floats
from analysis.change.patches import cut_views
from analysis.classic import descriptors
from analysis.findings import Method, Photo
from analysis.imaging.field import WORKING_SIZE
from analysis.inference import run_model
from analysis.manifest import chosen
from analysis.registration.mosaic import View

NEITHER, FIRST_ONLY, SECOND_ONLY, BOTH = range(4)
"""Which of two patches holds a red lesion at its centre."""
SWAPPED = [NEITHER, SECOND_ONLY, FIRST_ONLY, BOTH]

NETWORK_PATCH = 64
_SPOTS_AT_ONCE = 512
_PAIRS_AT_ONCE = 32
_CENTRE = WORKING_SIZE / 2, WORKING_SIZE / 2


@dataclass(frozen=True)
class Classifier:
    planes: Callable[[Photo], Floats]
    patch_size: int
    judge: Callable[[Floats, Floats], Floats]
    """N×4 logits for two stacks of patches."""
    most_blobs: int
    """Candidates that the blobness measure may add to a photograph's own."""
    detector_weight: float
    """The power of the single-photograph detector's score in a change's score."""
    needs_plainness: bool
    """Whether a change's score falls when it is no plainer than grain, compression and blur."""
    threshold: float
    """The score from which a change is reported."""

    def weigh(self, priors: Sequence[list[View]], currents: Sequence[list[View]], radii: Sequence[float]) -> Floats:
        """N×4 probabilities for N spots, from pairs of a spot's prior and current views.

        Each pair is judged both ways round. So swapping the visits swaps the answer exactly, and
        two visits with the same photographs make new and resolved equally likely.
        """
        logits, paired = np.zeros((len(radii), 4)), list(map(_paired, priors, currents, strict=True))
        for start in range(0, len(radii), _SPOTS_AT_ONCE):
            spots = range(start, min(start + _SPOTS_AT_ONCE, len(radii)))
            sizes = {view: radii[spot] for spot in spots for view in priors[spot] + currents[spot]}
            patches = cut_views(sizes, self.planes, self.patch_size)
            pairs = [(spot, *pair) for spot in spots for pair in paired[spot]]
            for first in range(0, len(pairs), _PAIRS_AT_ONCE):
                owners, *sides = zip(*pairs[first : first + _PAIRS_AT_ONCE], strict=True)
                before, after = (np.stack([patches[view] for view in side]) for side in sides)
                np.add.at(logits, list(owners), (self.judge(before, after) + self.judge(after, before)[:, SWAPPED]) / 2)
        pairings = np.array(list(map(len, paired)))
        probabilities: Floats = softmax(logits / pairings[:, None], axis=1) if len(radii) else logits
        return probabilities


def _paired(priors: list[View], currents: list[View]) -> list[tuple[View, View]]:
    """Every view at least once. Going from the field's centre outwards pairs a field with its like."""
    before, after = (sorted(views, key=lambda view: dist(view.point, _CENTRE)) for views in (priors, currents))
    return [(before[n % len(before)], after[n % len(after)]) for n in range(max(len(before), len(after)))]


def network_input(first: Floats, second: Floats) -> Floats:
    """N×6×H×W grey levels from two stacks of RGB patches."""
    planes = np.empty((len(first), 6, *first.shape[1:3]), np.float32)
    planes[:, :3], planes[:, 3:] = first.transpose(0, 3, 1, 2), second.transpose(0, 3, 1, 2)
    return planes


def _by_network(first: Floats, second: Floats) -> Floats:
    return run_model("change", network_input(first, second))[0]


def _by_descriptors(first: Floats, second: Floats) -> Floats:
    """The machine says only whether a lesion is in the first and not the second; any other counts as in both."""
    _, chances = run_model("change_classic", descriptors.describe(first, second))
    unchanged, changed = np.log(np.maximum(chances, 1e-6)).T
    logits = np.zeros((len(first), 4))
    logits[:, NEITHER] = -np.inf
    logits[:, FIRST_ONLY] = 2 * (changed - unchanged)  # doubled, because the other way round adds nothing to it
    return logits


CLASSIFIERS: dict[Method, Classifier] = {
    "default": Classifier(
        lambda photo: photo.pixels, NETWORK_PATCH, _by_network, 10, 0.5, True, chosen("change_threshold")["score"]
    ),
    "classic": Classifier(descriptors.planes, descriptors.PATCH, _by_descriptors, 150, 0, False, 0.5),
}
