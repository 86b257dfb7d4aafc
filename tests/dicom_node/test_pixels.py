"""Every way in which a camera or a person stores a photograph gives the same pixels."""

import subprocess
from io import BytesIO

import numpy as np
import PIL.Image
import pytest
import tifffile
from hypothesis import given, settings, strategies as st
from pydicom import dcmwrite, uid
from pydicom.encaps import encapsulate
from pydicom.pixels import convert_color_space

from dicom_node.intake.header import BadObject, read_header
from dicom_node.intake.pixels import Unusable, read_dicom_pixels, read_picture
from tests.support import visits

RGB = visits.pixels()[500:564, 160:256].copy()  # the edge of the disc: vessels, and three distinct channels


def native(samples=RGB, syntax=uid.ExplicitVRLittleEndian, **attributes):
    dataset = visits.photograph(visits.study(), rgb=RGB, **{"PhotometricInterpretation": "RGB"} | attributes)
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.add_new("PixelData", "OB" if samples.itemsize == 1 else "OW", samples.tobytes())
    return dataset


def deep(samples, bits):
    return native(samples.astype("<u2"), BitsAllocated=16, BitsStored=bits, HighBit=bits - 1)


def compressed(dataset, syntax):
    dataset.compress(syntax)
    return dataset


def encoded(kind="JPEG", **options):
    stream = BytesIO()
    PIL.Image.fromarray(RGB).save(stream, kind, **{"quality": 98} | options)
    return stream.getvalue()


def holding(stream, model="YBR_FULL_422", syntax=uid.JPEGBaseline8Bit, **attributes):
    dataset = visits.photograph(visits.study(), rgb=RGB, PhotometricInterpretation=model, **attributes)
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.PixelData = encapsulate([stream], fragments_per_frame=2, has_bot=False)
    return dataset


def unmarked(stream):
    """Without the JFIF or Adobe segment, and with components numbered rather than named."""
    stream = stream[:2] + stream[4 + int.from_bytes(stream[4:6]) :]
    stream = stream.replace(b"R\x11\x00G\x11\x00B\x11\x00", b"\x01\x11\x00\x02\x11\x00\x03\x11\x00")
    return stream.replace(b"\x03R\x00G\x00B\x00", b"\x03\x01\x00\x02\x00\x03\x00")


def ybr_422():
    y, cb, cr = np.moveaxis(convert_color_space(RGB, "RGB", "YBR_FULL"), 2, 0)
    return native(np.dstack([y[:, ::2], y[:, 1::2], cb[:, ::2], cr[:, ::2]]), PhotometricInterpretation="YBR_FULL_422")


def palette():
    picture = PIL.Image.fromarray(RGB).quantize(256, PIL.Image.Quantize.MEDIANCUT)
    dataset = native(np.asarray(picture), PhotometricInterpretation="PALETTE COLOR", SamplesPerPixel=1)
    table = np.resize(picture.getpalette(), (256, 3)).astype("<u2") * 257
    for colour, column in zip(("Red", "Green", "Blue"), table.T, strict=True):
        dataset.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        dataset.add_new(f"{colour}PaletteColorLookupTableData", "OW", column.tobytes())
    return dataset


def without(dataset, keyword):
    delattr(dataset, keyword)
    return dataset


def saved(dataset, folder):
    dcmwrite(folder / "photograph.dcm", dataset, enforce_file_format=True)
    return folder / "photograph.dcm"


WIDE = RGB.astype(int)
EXACT = {
    "explicit": native,
    "implicit": lambda: native(syntax=uid.ImplicitVRLittleEndian),
    "big endian": lambda: native(syntax=uid.ExplicitVRBigEndian),
    "deflated": lambda: native(syntax=uid.DeflatedExplicitVRLittleEndian),
    "planes": lambda: native(np.moveaxis(RGB, 2, 0), PlanarConfiguration=1),
    "no planar configuration": lambda: without(native(), "PlanarConfiguration"),
    "empty number of frames": lambda: native(NumberOfFrames=None),
    "RLE": lambda: compressed(native(), uid.RLELossless),
    "JPEG 2000": lambda: holding(encoded("JPEG2000", no_jp2=True), "RGB", uid.JPEG2000Lossless),
    "JPEG 2000 RCT": lambda: holding(encoded("JPEG2000", no_jp2=True, mct=1), "YBR_RCT", uid.JPEG2000Lossless),
    "JPEG 2000 in a JP2 box": lambda: holding(encoded("JPEG2000"), "RGB", uid.JPEG2000Lossless),
    "16 bits": lambda: deep(WIDE * 257, 16),
    "12 bits": lambda: deep(WIDE * 16, 12),
    "12 bits declared as 16": lambda: deep(WIDE * 16, 16),
}
LOSSY = {
    "YBR_FULL": lambda: native(convert_color_space(RGB, "RGB", "YBR_FULL"), PhotometricInterpretation="YBR_FULL"),
    "YBR_FULL_422": ybr_422,
    "palette": palette,
    "JPEG": lambda: holding(encoded(subsampling="4:2:2")),
    "JPEG 4:2:0 progressive": lambda: holding(encoded(progressive=True), syntax=uid.JPEGExtended12Bit),
    "JPEG labelled RGB": lambda: holding(encoded(subsampling="4:4:4"), "RGB"),
    "JPEG unmarked": lambda: holding(unmarked(encoded(subsampling="4:4:4"))),
    "JPEG unmarked, labelled RGB": lambda: holding(unmarked(encoded()), "RGB"),
    "RGB JPEG": lambda: holding(encoded(keep_rgb=True), "RGB"),
    "RGB JPEG unmarked": lambda: holding(unmarked(encoded(keep_rgb=True)), "RGB"),
    "RGB JPEG labelled YBR": lambda: holding(encoded(keep_rgb=True)),
    "JPEG declared lossless": lambda: holding(encoded(), syntax=uid.JPEGLosslessSV1),
    "JPEG 2000 ICT": lambda: holding(
        encoded("JPEG2000", no_jp2=True, mct=1, irreversible=True), "YBR_ICT", uid.JPEG2000
    ),
}
UNUSABLE = {
    "no pixels": (lambda: without(native(), "PixelData"), "unreadable"),
    "too few pixels": (lambda: native(RGB[:20]), "unreadable"),
    "not a JPEG": (lambda: holding(b"scrambled" * 50), "unreadable"),
    "JPEG cut short": (lambda: holding(encoded()[:1500]), "unreadable"),
    "JPEG cut short and closed": (lambda: holding(encoded()[:1500] + b"\xff\xd9"), "unreadable"),
    "JPEG of another size": (lambda: holding(encoded(), Rows=60), "unreadable"),
    "grey": (lambda: native(RGB[..., 1], SamplesPerPixel=1, PhotometricInterpretation="MONOCHROME2"), "not_colour"),
    "two frames": (lambda: native(np.stack([RGB, RGB]), NumberOfFrames=2), "several_frames"),
    "huge": (lambda: native(Rows=10_001, Columns=10_000), "too_large"),
}


@pytest.mark.parametrize("case", EXACT | LOSSY)
def test_every_encoding_gives_the_photograph(case, tmp_path):
    file = saved((EXACT | LOSSY)[case](), tmp_path)
    rgb = read_dicom_pixels(file)
    assert read_header(file).is_photograph
    assert (rgb.dtype, rgb.shape) == (np.uint8, RGB.shape)
    assert np.abs(rgb - WIDE).mean() <= (0 if case in EXACT else 2)


@pytest.mark.parametrize("make", [native, EXACT["16 bits"]])
@pytest.mark.parametrize("encoder", [("dcmcjpeg", "+e1"), ("dcmcjpls", "+el")], ids=["JPEG", "JPEG-LS"])
def test_lossless_jpeg_from_dcmtk(make, encoder, tmp_path, programs):
    programs(encoder[0])
    subprocess.run([*encoder, saved(make(), tmp_path), tmp_path / "lossless.dcm"], check=True)
    assert np.array_equal(read_dicom_pixels(tmp_path / "lossless.dcm"), RGB)


@pytest.mark.parametrize("case", UNUSABLE)
def test_what_cannot_be_used_is_named(case, tmp_path):
    make, problem = UNUSABLE[case]
    with pytest.raises(Unusable, match=problem):
        read_dicom_pixels(saved(make(), tmp_path))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(kept=st.floats(0, 0.98), case=st.sampled_from(["explicit", "JPEG", "RLE", "deflated"]))
def test_a_truncated_file_never_gives_pixels(tmp_path_factory, kept, case):
    file = saved((EXACT | LOSSY)[case](), tmp_path_factory.mktemp("cut"))
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    with pytest.raises((BadObject, Unusable)):
        read_header(file)
        read_dicom_pixels(file)


def rotated(file):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.fromarray(np.rot90(RGB)).save(file, exif=exif, quality=98)


PICTURES = {
    "rotated.jpg": rotated,
    "rotated.png": rotated,
    "alpha.png": lambda file: PIL.Image.fromarray(RGB).convert("RGBA").save(file),
    "palette.png": lambda file: PIL.Image.fromarray(RGB).quantize(256, PIL.Image.Quantize.MEDIANCUT).save(file),
    "cmyk.jpg": lambda file: PIL.Image.fromarray(RGB).convert("CMYK").save(file, quality=98),
    "deep.tiff": lambda file: tifffile.imwrite(file, (WIDE * 257).astype(np.uint16), photometric="rgb"),
    "png named.jpg": lambda file: PIL.Image.fromarray(RGB).save(file, "PNG"),
}


@pytest.mark.parametrize("name", PICTURES)
def test_pictures_as_people_save_them(name, tmp_path):
    PICTURES[name](tmp_path / name)
    assert np.abs(read_picture(tmp_path / name) - WIDE).mean() <= 2


def test_what_transparency_hides_is_black(tmp_path):
    PIL.Image.fromarray(np.dstack([RGB, np.zeros_like(RGB[..., 0])])).save(tmp_path / "cut out.png")
    assert not read_picture(tmp_path / "cut out.png").any()
