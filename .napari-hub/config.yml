labels:
  ontology: EDAM-BIOIMAGING:alpha06
  terms:
    - Image segmentation
    - Image annotation
    - 2D image
    - 3D image
