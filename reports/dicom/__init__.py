"""The DICOM result objects."""
