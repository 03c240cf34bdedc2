name: napari-trusseg
display_name: TRUS prostate
categories: [Segmentation]
contributions:
  commands:
    - id: napari-trusseg.segment
      title: Segment the prostate
      python_name: napari_trusseg.gui.segment_dock:SegmentDock
    - id: napari-trusseg.training
      title: Train on outlined scans
      python_name: napari_trusseg.gui.training_dock:TrainingDock
    - id: napari-trusseg.pose
      title: Estimate the pose
      python_name: napari_trusseg.gui.pose_dock:PoseDock
    - id: napari-trusseg.deformation
      title: Deform the outline
      python_name: napari_trusseg.gui.deformation_dock:DeformationDock
    - id: napari-trusseg.read
      title: Open a scan with its spacing
      python_name: napari_trusseg.gui.files:get_reader
    - id: napari-trusseg.write_mask
      title: Save a mask on its scan's grid
      python_name: napari_trusseg.gui.files:write_labels
    - id: napari-trusseg.sample_frame
      title: Simulate a frame
      python_name: napari_trusseg.gui.files:frame_sample
    - id: napari-trusseg.sample_volume
      title: Simulate a volume
      python_name: napari_trusseg.gui.files:volume_sample
  widgets:
    - command: napari-trusseg.segment
      display_name: Segment
    - command: napari-trusseg.training
      display_name: Training
    - command: napari-trusseg.pose
      display_name: Pose
    - command: napari-trusseg.deformation
      display_name: Deformation
  menus:
    napari/layers/segment:
      - command: napari-trusseg.segment
  readers:
    - command: napari-trusseg.read
      filename_patterns: ["*.png", "*.jpg", "*.jpeg", "*.tif", "*.tiff", "*.nii", "*.nii.gz", "*.nrrd"]
  writers:
    - command: napari-trusseg.write_mask
      display_name: Prostate mask
      layer_types: [labels]
      filename_extensions: [.nii.gz, .nii, .nrrd]
  sample_data:
    - command: napari-trusseg.sample_frame
      key: frame
      display_name: Simulated TRUS frame
    - command: napari-trusseg.sample_volume
      key: volume
      display_name: Simulated TRUS volume
