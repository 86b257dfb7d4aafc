"""Talking to the PACS, by DICOM or DICOMweb."""
