import io

import napari_trusseg as ts
from napari_trusseg.exporting.dicom.referenced import referenced_images


def test_a_derived_series_has_the_bytes_that_pydicom_writes(tmp_path):
    result = ts.segment(ts.simulate(0, (13, 65, 67)).scan)  # whose images need a byte of padding
    details = ts.Details(sides=ts.Sides("right", "first"), patient_id="Müller")
    images = referenced_images(ts.Findings(result, details), placed=True)
    images.save(tmp_path / "series")
    for path, plane in zip(sorted((tmp_path / "series").iterdir()), images.planes, strict=True):
        theirs = io.BytesIO()
        plane.header.save_as(theirs, enforce_file_format=True)
        assert path.read_bytes() == theirs.getvalue()
