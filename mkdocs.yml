site_name: napari-trusseg
site_description: Outline the prostate in transrectal ultrasound
site_dir: build/site
theme: readthedocs
strict: true
validation: { omitted_files: warn, anchors: warn, unrecognized_links: warn }
exclude_docs: "*.py"
nav:
  - Tutorial: index.md
  - How to:
      - Work in the window: napari.md
      - Calibrate: calibration.md
      - Train: training.md
      - Correct: correcting.md
      - Measure: measuring.md
      - The volume from two frames: two-views.md
      - Cine loops: loops.md
      - Sweeps: sweeps.md
      - Live scanning: live.md
      - Read and write DICOM: dicom.md
      - Segment a cohort: cohorts.md
      - Report a study: study.md
      - Use your own network: own-method.md
  - Methods:
      - Looking at each step: inspecting.md
      - Finding the gland: finding.md
      - The learned method: learned.md
      - Frames: frames.md
      - Volumes: volumes.md
      - The simulator: simulator.md
  - Results:
      - Accuracy: results.md
      - Speed: speed.md
  - Reference:
      - Commands: commands.md
      - Python: python.md
      - Files: files.md
      - Metrics: metrics.md
  - Architecture and contributing: architecture.md
