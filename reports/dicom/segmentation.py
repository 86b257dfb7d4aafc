"""One binary Segmentation for one photograph."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import cv2
import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.sr.coding import Code

from analysis import LESION_KINDS, MASK_KINDS, Mask, Photo
from assessment import Assessment, EyeAssessment, Finding, PhotographSummary, Source, derived_uid
from reports import codes, narrative, product, wording
from reports.dicom.header import file_under, reference_to
from reports.dicom.series import series
from reports.pictures.masks import corrected_photo, dot_outline
from reports.revision import Revision

_Painter = Callable[[], Mask]
"""Masks are painted one at a time, since each may take 100 MB."""

# Each segment's label, type and display colour. Red is kept for what is new, as graders know it.
_SEGMENTS: dict[str, tuple[str, Code, tuple[int, int, int]]] = {
    "vessels": ("Vessels", codes.STRUCTURES["vessels"], (70, 130, 255)),
    "disc": ("Optic disc", codes.STRUCTURES["disc"], (0, 200, 200)),
    "cup": ("Optic cup", codes.STRUCTURES["cup"], (0, 90, 160)),
    "microaneurysm": ("Microaneurysms", codes.STRUCTURES["microaneurysm"], (0, 255, 0)),
    "haemorrhage": ("Haemorrhages", codes.STRUCTURES["haemorrhage"], (0, 170, 80)),
    "hard_exudate": ("Hard exudates", codes.STRUCTURES["hard_exudate"], (220, 0, 255)),
    "cotton_wool_spot": ("Cotton-wool spots", codes.STRUCTURES["cotton_wool_spot"], (255, 255, 255)),
    "new": ("New lesions", codes.NEW_LESIONS, (255, 0, 0)),
    "ungradable": ("Ungradable", codes.UNGRADABLE_FIELD, (128, 128, 128)),
}


def segmentation(
    assessment: Assessment, eye: EyeAssessment, photograph: PhotographSummary, photo: Photo, revision: Revision
) -> Dataset:
    source = photograph.source
    masks = _masks(eye, photograph, corrected_photo(eye, source, photo))
    filled = [mask is not None for mask in masks.values()]
    result = hd.seg.Segmentation(
        source_images=[_source_header(source)],
        # One pixel stands in for each mask, since highdicom takes half a second to check and pack them.
        pixel_array=np.array(filled, np.uint8).reshape(1, 1, 1, -1),
        omit_empty_frames=any(filled),
        segmentation_type="BINARY",
        segment_descriptions=[
            _describe(number, name, assessment.version, bool(assessment.reading))
            for number, name in enumerate(masks, 1)
        ],
        sop_instance_uid=derived_uid(revision.uid, source.uid),
        instance_number=assessment.sources.index(source) + 1,
        content_label="RETINODE",
        content_description=wording.DISCLAIMER,
        **series(assessment, revision, "SEG"),
    )
    _fill(result, list(masks.values()), photo)
    # highdicom wants pixel measures, but a photograph has none that a validator would pass.
    for groups in result.SharedFunctionalGroupsSequence:
        groups.pop("PixelMeasuresSequence", None)
    result.PatientOrientation = ["L", "F"]  # as every fundus photograph is shown
    result.ImageComments = f"{narrative.describe_photograph(assessment, photograph)} {wording.DISCLAIMER}"
    file_under(assessment.study, result)
    return result


def _masks(eye: EyeAssessment, photograph: PhotographSummary, photo: Photo) -> dict[str, _Painter | None]:
    """None stands for an empty one."""
    masks: dict[str, _Painter | None] = {}
    if not photograph.gradable:  # empty lesion segments would read as a healthy eye
        masks["ungradable"] = lambda: photo.frame.uncrop(photo.frame.field_mask().astype(np.uint8)) > 0
    for kind in MASK_KINDS:
        is_listed = any(lesion.kind == kind for lesion in photo.lesions)
        if is_listed or kind in photo.working_masks:
            masks[kind] = partial(photo.mask, kind) if is_listed or photo.working_mask(kind).any() else None
    if eye.progression and photograph.gradable:
        new = [f for f in eye.findings if f.status == "new" and f.views[0].source_uid == photograph.source.uid]
        if new or photograph.source not in eye.progression.unplaced:
            masks["new"] = partial(_draw, new, photo) if new else None
    return masks


def _draw(findings: Sequence[Finding], photo: Photo) -> Mask:
    mask = np.zeros((photo.frame.height, photo.frame.width), np.uint8)
    for finding in findings:
        spot = finding.views[0]
        for points in finding.outline or dot_outline(spot, photo), [(spot.x, spot.y)]:
            cv2.fillPoly(mask, [np.rint(points).astype(np.int32)], [1])
    return mask.view(bool)


def _fill(result: Dataset, masks: Sequence[_Painter | None], photo: Photo) -> None:
    result.Rows, result.Columns = shape = photo.frame.height, photo.frame.width
    (shared,) = result.SharedFunctionalGroupsSequence
    packed, left_over = bytearray(), np.zeros(0, bool)
    for groups in result.PerFrameFunctionalGroupsSequence:
        (segment,) = groups.get("SegmentIdentificationSequence") or shared.SegmentIdentificationSequence
        paint = masks[segment.ReferencedSegmentNumber - 1]
        # A frame starts where the last one ended, even within a byte.
        bits = np.append(left_over, paint() if paint else np.zeros(shape, bool))
        whole, left_over = np.split(bits, [len(bits) // 8 * 8])
        packed += np.packbits(whole, bitorder="little").tobytes()
    packed += np.packbits(left_over, bitorder="little").tobytes()
    result.PixelData = bytes(packed + bytes(len(packed) % 2))


def _source_header(source: Source) -> Dataset:
    header = reference_to(source)
    header.Modality = "OP"
    header.Rows, header.Columns, header.NumberOfFrames = 1, 1, 1
    header.LossyImageCompression = "01" if source.lossy else "00"
    # highdicom takes Ophthalmic Photography for an enhanced multi-frame image.
    groups = Dataset()
    groups.PixelMeasuresSequence = [Dataset()]
    header.SharedFunctionalGroupsSequence = [groups]
    return header


@lru_cache
def _describe(number: int, name: str, version: str, is_read: bool) -> hd.seg.SegmentDescription:
    label, concept, colour = _SEGMENTS[name]
    is_lesion = name in (*LESION_KINDS, "new")
    category = codes.ABNORMAL_STRUCTURE if is_lesion else codes.ANATOMICAL_STRUCTURE
    return hd.seg.SegmentDescription(
        segment_number=number,
        segment_label=label,
        segmented_property_category=codes.SPATIAL_CONCEPT if name == "ungradable" else category,
        segmented_property_type=concept,
        algorithm_type="SEMIAUTOMATIC" if is_read and is_lesion else "AUTOMATIC",
        algorithm_identification=hd.AlgorithmIdentificationSequence(
            product.NAME, codes.ARTIFICIAL_INTELLIGENCE, version
        ),
        anatomic_regions=[codes.RETINA],
        display_color=hd.color.CIELabColor.from_rgb(*colour),
    )
