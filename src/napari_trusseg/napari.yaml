name: napari-trusseg
display_name: TRUS prostate
categories: [Segmentation]
contributions:
  commands:
    - id: napari-trusseg.segment
      title: Segment the prostate
      python_name: napari_trusseg.gui.docks.segment:SegmentDock
    - id: napari-trusseg.measure
      title: Measure and export
      python_name: napari_trusseg.gui.docks.measure:MeasureDock
    - id: napari-trusseg.two_views
      title: Measure the volume on two frames
      python_name: napari_trusseg.gui.docks.two_views:TwoViewsDock
    - id: napari-trusseg.live
      title: Follow a live stream
      python_name: napari_trusseg.gui.docks.live:LiveDock
    - id: napari-trusseg.review
      title: Review an output folder
      python_name: napari_trusseg.gui.docks.review:ReviewDock
    - id: napari-trusseg.training
      title: Train on outlined scans
      python_name: napari_trusseg.gui.docks.training.dock:TrainingDock
    - id: napari-trusseg.pose
      title: Estimate the pose
      python_name: napari_trusseg.gui.docks.pose:PoseDock
    - id: napari-trusseg.deformation
      title: Deform the outline
      python_name: napari_trusseg.gui.docks.deformation:DeformationDock
    - id: napari-trusseg.read
      title: Open a scan with its spacing
      python_name: napari_trusseg.gui.plugin.reader:get_reader
    - id: napari-trusseg.write_mask
      title: Save a mask on its scan's grid
      python_name: napari_trusseg.gui.plugin.writers:write_labels
    - id: napari-trusseg.write_stl
      title: Save as STL surface
      python_name: napari_trusseg.gui.plugin.writers:write_stl
    - id: napari-trusseg.write_rtstruct
      title: Save as DICOM RTSTRUCT
      python_name: napari_trusseg.gui.plugin.writers:write_rtstruct
    - id: napari-trusseg.write_seg
      title: Save as DICOM SEG
      python_name: napari_trusseg.gui.plugin.writers:write_seg
    - id: napari-trusseg.write_csv
      title: Save as Prostate contours
      python_name: napari_trusseg.gui.plugin.writers:write_csv
    - id: napari-trusseg.write_html
      title: Save as Prostate report
      python_name: napari_trusseg.gui.plugin.writers:write_html
    - id: napari-trusseg.sample_frame
      title: Simulate a frame
      python_name: napari_trusseg.gui.plugin.reader:frame_sample
    - id: napari-trusseg.sample_volume
      title: Simulate a volume
      python_name: napari_trusseg.gui.plugin.reader:volume_sample
  widgets:
    - command: napari-trusseg.segment
      display_name: Segment
    - command: napari-trusseg.measure
      display_name: Measure
    - command: napari-trusseg.two_views
      display_name: Two views
    - command: napari-trusseg.live
      display_name: Live
    - command: napari-trusseg.training
      display_name: Training
    - command: napari-trusseg.review
      display_name: Review
    - command: napari-trusseg.pose
      display_name: Pose
    - command: napari-trusseg.deformation
      display_name: Deformation
  menus:
    napari/layers/segment:
      - command: napari-trusseg.segment
  readers:
    - command: napari-trusseg.read
      accepts_directories: true
      filename_patterns:
        ["*.png", "*.jpg", "*.jpeg", "*.bmp", "*.tif", "*.tiff", "*.nii", "*.nii.gz", "*.nrrd", "*.nhdr",
         "*.mha", "*.mhd", "*.dcm", "*.dicom", "*.ima", "*.zip",
         "*.mp4", "*.m4v", "*.mov", "*.avi", "*.mkv", "*.mpg", "*.mpeg",
         "*[0-9]", "*[!.][!.][!.][!.][!.]"] # the last two match DICOM files with no extension
  writers:
    - command: napari-trusseg.write_mask
      display_name: Prostate mask
      layer_types: [labels]
      filename_extensions: [.nii.gz, .nii, .nrrd, .mha]
    - command: napari-trusseg.write_stl
      display_name: STL surface
      layer_types: [labels]
      filename_extensions: [.stl]
    - command: napari-trusseg.write_rtstruct
      display_name: DICOM RTSTRUCT
      layer_types: [labels]
      filename_extensions: [.dcm]
    - command: napari-trusseg.write_seg
      display_name: DICOM SEG
      layer_types: [labels]
      filename_extensions: [.dcm]
    - command: napari-trusseg.write_csv
      display_name: Prostate contours
      layer_types: [labels]
      filename_extensions: [.csv]
    - command: napari-trusseg.write_html
      display_name: Prostate report
      layer_types: [labels]
      filename_extensions: [.html]
  sample_data:
    - command: napari-trusseg.sample_frame
      key: frame
      display_name: Simulated TRUS frame
    - command: napari-trusseg.sample_volume
      key: volume
      display_name: Simulated TRUS volume
