"""One binary Segmentation for one photograph."""

from collections.abc import Sequence

import cv2
import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.sr.coding import Code

from analysis.arrays import Mask
from analysis.findings import LESION_KINDS, MASK_KINDS, Photo
from reports import narrative, product, wording
from reports.assessment import Assessment, EyeAssessment, Finding, Photograph, Progression
from reports.dicom import codes
from reports.dicom.header import file_under, reference_to, series
from reports.revision import Revision
from reports.study import Source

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
    assessment: Assessment, eye: EyeAssessment, photograph: Photograph, photo: Photo, revision: Revision
) -> Dataset:
    masks = _masks(eye, photograph, photo)
    source = photograph.source
    result = hd.seg.Segmentation(
        source_images=[_source_header(source, photo)],
        pixel_array=np.moveaxis(np.stack(list(masks.values())), 0, -1)[None].view(np.uint8),
        segmentation_type="BINARY",
        segment_descriptions=[_describe(number, name, assessment.version) for number, name in enumerate(masks, 1)],
        sop_instance_uid=product.derived_uid(revision.uid, source.uid),
        instance_number=assessment.sources.index(source) + 1,
        content_label="RETINODE",
        content_description=wording.DISCLAIMER,
        **series(assessment, revision, "SEG"),
    )
    # highdicom wants pixel measures, but a photograph has none that a validator would pass.
    for groups in result.SharedFunctionalGroupsSequence:
        groups.pop("PixelMeasuresSequence", None)
    result.PatientOrientation = ["L", "F"]  # as every fundus photograph is shown
    result.ImageComments = f"{narrative.describe_photograph(assessment, photograph)} {wording.DISCLAIMER}"
    file_under(assessment.study, result)
    return result


def _masks(eye: EyeAssessment, photograph: Photograph, photo: Photo) -> dict[str, Mask]:
    if not photograph.gradable:  # empty lesion segments would read as a healthy eye
        return {"ungradable": photo.frame.uncrop(photo.frame.field_mask().astype(np.uint8)) > 0}
    masks: dict[str, Mask] = {kind: photo.mask(kind) for kind in MASK_KINDS if kind in photo.working_masks}
    if isinstance(eye.comparison, Progression) and photograph.source not in eye.comparison.unplaced:
        new = [finding for finding in eye.findings if finding.status == "new"]
        masks["new"] = _draw([f for f in new if f.views[0].source_uid == photograph.source.uid], photo)
    return masks


def _draw(findings: Sequence[Finding], photo: Photo) -> Mask:
    mask = np.zeros((photo.frame.height, photo.frame.width), np.uint8)
    for finding in findings:
        for points in finding.outline, [(finding.views[0].x, finding.views[0].y)]:
            if points:
                cv2.fillPoly(mask, [np.rint(points).astype(np.int32)], [1])
    return mask.view(bool)


def _source_header(source: Source, photo: Photo) -> Dataset:
    header = reference_to(source)
    header.Modality = "OP"
    header.Rows, header.Columns, header.NumberOfFrames = photo.frame.height, photo.frame.width, 1
    header.LossyImageCompression = "01" if source.lossy else "00"
    # highdicom takes Ophthalmic Photography for an enhanced multi-frame image.
    groups = Dataset()
    groups.PixelMeasuresSequence = [Dataset()]
    header.SharedFunctionalGroupsSequence = [groups]
    return header


def _describe(number: int, name: str, version: str) -> hd.seg.SegmentDescription:
    label, concept, colour = _SEGMENTS[name]
    category = codes.ABNORMAL_STRUCTURE if name in (*LESION_KINDS, "new") else codes.ANATOMICAL_STRUCTURE
    return hd.seg.SegmentDescription(
        segment_number=number,
        segment_label=label,
        segmented_property_category=codes.SPATIAL_CONCEPT if name == "ungradable" else category,
        segmented_property_type=concept,
        algorithm_type="AUTOMATIC",
        algorithm_identification=hd.AlgorithmIdentificationSequence(
            product.NAME, codes.ARTIFICIAL_INTELLIGENCE, version
        ),
        anatomic_regions=[codes.RETINA],
        display_color=hd.color.CIELabColor.from_rgb(*colour),
    )
