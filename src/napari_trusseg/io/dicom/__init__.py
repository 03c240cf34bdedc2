"""DICOM: ultrasound images, segmentations and RT structure sets."""
