"""A fundus camera's side of the conversation."""

from collections.abc import Sequence
from io import BytesIO

import PIL.Image
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate
from pynetdicom import AE

from analysis import Image
from assessment import Eye, Study
from reports import file_under


def ophthalmic_photograph(rgb: Image, study: Study, eye: Eye | None, number: int = 1) -> Dataset:
    """As most cameras write it: JPEG baseline, with both eyes in one series."""
    jpeg = BytesIO()
    PIL.Image.fromarray(rgb).save(jpeg, "JPEG", quality=95, subsampling="4:2:2")
    photograph = Dataset()
    photograph.file_meta = FileMetaDataset()
    photograph.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
    file_under(study, photograph)
    photograph.SOPClassUID = uid.OphthalmicPhotography8BitImageStorage
    photograph.SOPInstanceUID = uid.generate_uid(None)
    photograph.SeriesInstanceUID = uid.generate_uid(entropy_srcs=[study.uid])
    photograph.Modality = "OP"
    photograph.Manufacturer = "Simulated camera"
    photograph.ImageType = ["ORIGINAL", "PRIMARY"]
    photograph.SeriesNumber = 1
    photograph.InstanceNumber = number
    photograph.ImageLaterality = eye
    photograph.Rows = rgb.shape[0]
    photograph.Columns = rgb.shape[1]
    photograph.NumberOfFrames = 1
    photograph.SamplesPerPixel = 3
    photograph.PhotometricInterpretation = "YBR_FULL_422"
    photograph.PlanarConfiguration = 0
    photograph.BitsAllocated = 8
    photograph.BitsStored = 8
    photograph.HighBit = 7
    photograph.PixelRepresentation = 0
    photograph.LossyImageCompression = "01"
    photograph.add_new("PixelData", "OB", encapsulate([jpeg.getvalue()]))
    photograph["PixelData"].is_undefined_length = True
    return photograph


def send(objects: Sequence[Dataset], port: int, calling_title: str = "CAMERA") -> list[int]:
    """Store objects at a port of this machine, and return their statuses."""
    camera = AE(calling_title)
    for context in {(item.SOPClassUID, item.file_meta.TransferSyntaxUID) for item in objects}:
        camera.add_requested_context(*context)
    association = camera.associate("127.0.0.1", port, ae_title="RETINODE")
    if not association.is_established:
        raise ConnectionError(f"no association with 127.0.0.1:{port}")
    try:
        return [association.send_c_store(item).Status for item in objects]
    finally:
        association.release()
