"""The PDF report as a DICOM object."""

import highdicom as hd
from pydicom import Dataset
from pydicom.uid import EncapsulatedPDFStorage, ExplicitVRLittleEndian

from assessment import Assessment, derived_uid
from reports import codes, wording
from reports.dicom.header import file_under, instance_reference
from reports.dicom.series import series
from reports.revision import Revision


def encapsulated_pdf(assessment: Assessment, pdf: bytes, revision: Revision) -> Dataset:
    document = hd.SOPClass(
        study_instance_uid=assessment.study.uid,
        sop_instance_uid=derived_uid(revision.uid, "pdf"),
        sop_class_uid=EncapsulatedPDFStorage,
        instance_number=1,
        modality="DOC",
        transfer_syntax_uid=ExplicitVRLittleEndian,
        **series(assessment, revision, "DOC"),
    )
    document.ConversionType = "WSD"
    document.AcquisitionDateTime = None
    document.BurnedInAnnotation = "YES"
    document.DocumentTitle = f"{wording.TITLE}: {wording.headline(assessment)} ({revision.status(assessment)})"
    document.ConceptNameCodeSequence = [hd.sr.CodedConcept.from_code(codes.IMAGING_REPORT)]
    document.VerificationFlag = "VERIFIED" if assessment.signature else "UNVERIFIED"
    document.SourceInstanceSequence = list(map(instance_reference, dict.fromkeys(assessment.sources)))
    document.MIMETypeOfEncapsulatedDocument = "application/pdf"
    document.EncapsulatedDocument = pdf + b"\n" * (len(pdf) % 2)  # a PDF may end in a line break, but not in a NUL
    document.EncapsulatedDocumentLength = len(document.EncapsulatedDocument)
    file_under(assessment.study, document)
    return document
