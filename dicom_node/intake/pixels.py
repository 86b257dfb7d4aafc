"""Turning a DICOM photograph or a picture file into 8-bit RGB."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
from PIL import ImageOps
from PIL.JpegImagePlugin import JpegImageFile, get_sampling
from pydicom import Dataset, dcmread, uid
from pydicom.encaps import generate_frames
from pydicom.pixels import apply_color_lut, pixel_array

from analysis import Array, Image
from assessment import Problem
from dicom_node.intake import limits

PIL.Image.MAX_IMAGE_PIXELS = None  # we check our own limit before decoding
_DECODER_TOLERANCE = 4  # grey levels by which two JPEG decoders differ
_STRIP = 64  # rows


class Unusable(Exception):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.problem = problem


def read_dicom_pixels(path: Path) -> Image:
    content = BytesIO(path.read_bytes())  # a failing disk is not the photograph's fault
    with _decoding():
        dataset = dcmread(content)
        model = dataset.PhotometricInterpretation
        _require(model == "PALETTE COLOR" or dataset.SamplesPerPixel == 3, "not_colour")
        _require(int(dataset.get("NumberOfFrames") or 1) <= 1, "several_frames")
        _require(dataset.Rows * dataset.Columns <= limits.PIXELS, "too_large")
        if jpeg := _lossy_jpeg(dataset):
            return _decode_jpeg(jpeg, dataset)
        if model == "PALETTE COLOR":
            colours = apply_color_lut(pixel_array(dataset), dataset)[..., :3]
            return _to_8_bits(colours, 8 * colours.itemsize)
        dataset.PlanarConfiguration = dataset.get("PlanarConfiguration") or 0
        return _to_8_bits(pixel_array(dataset, index=0), dataset.BitsStored)  # pydicom has made it RGB


def read_picture(path: Path) -> Image:
    """A JPEG, PNG, TIFF or the like, the way up that a viewer shows it."""
    with _decoding(), PIL.Image.open(path) as file:
        _require(file.width * file.height <= limits.PIXELS, "too_large")
        _require(PIL.Image.getmodebase(file.mode) != "L", "not_colour")
        picture = ImageOps.exif_transpose(file)
        if picture.has_transparency_data:  # what is cut out is the surround, whatever colour it hides
            picture = PIL.Image.alpha_composite(PIL.Image.new("RGBA", picture.size, "black"), picture.convert("RGBA"))
        return np.asarray(picture.convert("RGB"))


def same_pixels(first: Image, second: Image) -> bool:
    """Whether two copies are one photograph, perhaps decompressed on the way."""
    return first.shape == second.shape and cv2.norm(first, second, cv2.NORM_INF) <= _DECODER_TOLERANCE


def _require(condition: bool, problem: Problem) -> None:
    if not condition:
        raise Unusable(problem)


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except Unusable, MemoryError:
        raise
    except Exception as error:  # each decoder fails in its own way
        raise Unusable("unreadable") from error


def _lossy_jpeg(dataset: Dataset) -> JpegImageFile | None:
    """The frame, if it is an ordinary JPEG. Its stream decides, since cameras declare the wrong process."""
    if dataset.file_meta.TransferSyntaxUID not in uid.JPEGTransferSyntaxes or dataset.BitsAllocated != 8:
        return None
    jpeg = JpegImageFile(BytesIO(next(generate_frames(dataset.PixelData, number_of_frames=1))))
    return jpeg if jpeg.quantization else None


def _decode_jpeg(jpeg: JpegImageFile, dataset: Dataset) -> Image:
    """Pillow alone is several times faster than by way of pydicom."""
    _require(jpeg.size == (dataset.Columns, dataset.Rows), "unreadable")
    _require(jpeg.mode == "RGB", "not_colour")
    # The decoder goes by the stream's markers, and without any it assumes YCbCr.
    unmarked = not {"jfif", "adobe"} & jpeg.info.keys() and [layer[0] for layer in jpeg.layer] != list(b"RGB")
    if unmarked and dataset.PhotometricInterpretation == "RGB" and get_sampling(jpeg) == 0:
        jpeg.draft("YCbCr", jpeg.size)  # that is: convert nothing
    rgb = np.empty((jpeg.height, jpeg.width, 3), np.uint8)
    for top in range(0, jpeg.height, _STRIP):  # all at once, Pillow would make two more copies
        rgb[top : top + _STRIP] = np.asarray(jpeg.crop((0, top, jpeg.width, min(top + _STRIP, jpeg.height))))
    # The decoder fills with mid-grey what is missing from a stream that was cut short and then closed.
    _require(bool((rgb[-4:, -4:] != 128).any() or (rgb[:4, :4] == 128).all()), "unreadable")
    return rgb


def _to_8_bits(pixels: Array, bits: int) -> Image:
    if bits == 16:  # often declared for what a 12-bit sensor gave; a true 16-bit picture this dim is black
        brightest = int(pixels.max())
        bits = next(depth for depth in (8, 10, 12, 16) if brightest < 2**depth)
    return np.ascontiguousarray(pixels >> max(bits - 8, 0), np.uint8)
