"""The viewer's pictures. Each is a square that just holds a photograph's field, so that they all overlay."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from analysis import (
    WORKING_SIZE,
    Frame,
    Image,
    Link,
    Montage,
    Mosaic,
    Photo,
    Structure,
    best_first,
    cell_centres,
    find_frame,
    find_link,
)
from dicom_node.intake.pixels import read_dicom_pixels
from dicom_node.node import Node
from dicom_node.work.examining import photo_of

LARGEST_SIDE = 2560  # pixels: about 5 µm each at 45 degrees
_THUMBNAIL_SIDE = 256
_MOSAIC_SIDE = 2048
_NODES = 64
_GRID_POINTS = 17
_MOST_PRIORS = 8
_PICTURES_KEPT = 48
_COLOURS: dict[Structure, tuple[int, int, int]] = {
    "vessels": (255, 200, 70),
    "disc": (255, 255, 255),
    "cup": (255, 120, 60),
}
"""Blue, green, red."""


@dataclass(frozen=True)
class Picture:
    jpeg: bytes
    square: tuple[float, float, float]
    """Its left, top and side, in the pixels that lesions are placed in."""
    aligned: bool = True


@dataclass(frozen=True)
class Grid:
    """Where evenly spaced points of a photograph's square, from edge to edge, lie in a mosaic."""

    square: tuple[float, float, float]
    rows: list[list[list[float]]]


@dataclass(frozen=True)
class Joined:
    """One eye's fields as one picture at each visit."""

    current: Picture
    prior: Picture | None
    grids: dict[str, Grid]
    """For each current photograph that it shows, by its key."""


class Pictures:
    """Photographs are named by their keys in the store, and findings by their models' version.

    A missing photograph raises FileNotFoundError.
    """

    def __init__(self, node: Node) -> None:
        self._node = node
        self.photograph = lru_cache(_PICTURES_KEPT)(self._photograph)
        self.prior = lru_cache(_PICTURES_KEPT)(self._prior)
        self.joined = lru_cache(4)(self._joined)

    def thumbnail(self, key: str) -> bytes:
        rgb = self._original(key)
        return _jpeg(find_frame(rgb).crop(rgb, _THUMBNAIL_SIDE))

    def anatomy(self, key: str, version: str, kinds: Sequence[Structure]) -> bytes:
        """A transparent PNG: vessels filled, disc and cup in outline."""
        masks = photo_of(self._node, key, version).working_masks
        layer = np.zeros((WORKING_SIZE, WORKING_SIZE, 4), np.uint8)
        for kind in (kind for kind in kinds if kind in masks):
            mask = cv2.resize(masks[kind], (WORKING_SIZE, WORKING_SIZE)) >= 128
            if kind == "vessels":
                layer[mask] = *_COLOURS[kind], 130
            else:
                outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
                cv2.drawContours(layer, outlines, -1, (*_COLOURS[kind], 255), 2, cv2.LINE_AA)
        return cv2.imencode(".png", layer)[1].tobytes()

    def _photograph(self, key: str) -> Picture:
        rgb = self._original(key)
        frame = find_frame(rgb)
        return Picture(_jpeg(frame.crop(rgb, _side(frame))), _square(frame))

    def _prior(self, key: str, prior_keys: tuple[str, ...], version: str, may_align: bool) -> Picture:
        """The prior laid on this photograph: its nearest field, with the others where that does not reach."""
        photo, priors = photo_of(self._node, key, version), self._photos(prior_keys[:_MOST_PRIORS], version)
        links = {k: link for k, p in priors.items() if may_align and (link := find_link(photo.landmarks, p.landmarks))}
        if not links:
            alike = max(priors, key=lambda k: (priors[k].field_centre == photo.field_centre, priors[k].quality.score))
            return Picture(self.photograph(alike).jpeg, _square(photo.frame), aligned=False)
        side, centre = _side(photo.frame), cell_centres(1)
        laid, bare = np.zeros((side, side, 3), np.uint8), photo.frame.field_mask(side)
        for prior_key in sorted(links, key=lambda k: float(np.linalg.norm(links[k](centre) - centre))):
            frame = priors[prior_key].frame
            places = _places(links[prior_key], side)
            inside = cv2.remap(frame.field_mask(side, 0.004).view(np.uint8), places, None, cv2.INTER_NEAREST) > 0
            pulled = cv2.remap(frame.crop(self._original(prior_key), side), places, None, cv2.INTER_CUBIC)
            cv2.copyTo(pulled, (bare & inside).view(np.uint8), laid)
            bare &= ~inside
        return Picture(_jpeg(laid), _square(photo.frame))

    def _joined(self, keys: tuple[str, ...], prior_keys: tuple[str, ...], version: str) -> Joined:
        now, before = self._photos(keys, version), self._photos(prior_keys, version)
        mosaic = Mosaic([*now.values(), *before.values()])
        groups = [mosaic.placement(photo).group for photo in now.values()]
        largest = max(groups, key=groups.count)
        now, before = ({k: p for k, p in v.items() if mosaic.placement(p).group == largest} for v in (now, before))
        montage = Montage(mosaic, [*now.values(), *before.values()], _MOSAIC_SIDE)

        def drawn(photos: dict[str, Photo]) -> Picture:
            return Picture(_jpeg(montage.draw(mosaic.leading(best_first(photos.values())))), (-0.5, -0.5, _MOSAIC_SIDE))

        return Joined(drawn(now), drawn(before) if before else None, {k: _grid(montage, p) for k, p in now.items()})

    def _photos(self, keys: Sequence[str], version: str) -> dict[str, Photo]:
        return {key: photo_of(self._node, key, version) for key in keys}

    def _original(self, key: str) -> Image:
        return read_dicom_pixels(self._node.store.original(key))


def _side(frame: Frame) -> int:
    return int(np.clip(_NODES * np.ceil(frame.diameter / _NODES), WORKING_SIZE, LARGEST_SIDE))


def _square(frame: Frame) -> tuple[float, float, float]:
    return frame.centre[0] - frame.diameter / 2, frame.centre[1] - frame.diameter / 2, frame.diameter


def _grid(montage: Montage, photo: Photo) -> Grid:
    left, top, side = square = _square(photo.frame)
    steps = np.linspace(0, side, _GRID_POINTS)
    points = np.stack(np.meshgrid(left + steps, top + steps), axis=-1)
    return Grid(square, montage.locate(photo, points.reshape(-1, 2)).reshape(points.shape).round(1).tolist())


def _places(link: Link, side: int) -> Image:
    """For each pixel of a square of `side`, where it lies in the prior's. One node beyond each edge is cut off."""
    middle, cell = (WORKING_SIZE - 1) / 2, side // _NODES
    nodes = link((cell_centres(_NODES + 2) - middle) * (_NODES + 2) / _NODES + middle)
    grid = ((nodes + 0.5) * side / WORKING_SIZE - 0.5).astype(np.float32).reshape(_NODES + 2, _NODES + 2, 2)
    return np.asarray(cv2.resize(grid, None, fx=cell, fy=cell))[cell:-cell, cell:-cell]


def _jpeg(rgb: Image) -> bytes:
    # Full colour resolution: a microaneurysm is a few red pixels.
    options = cv2.IMWRITE_JPEG_QUALITY, 94, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), options)[1].tobytes()
