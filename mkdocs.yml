site_name: napari-trusseg
site_description: Outline the prostate in transrectal ultrasound
site_dir: build/site
theme: readthedocs
strict: true
validation: { omitted_files: warn, anchors: warn, unrecognized_links: warn }
exclude_docs: "*.py"
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: { warn_missing_types: false }
            filters: ["!^_"]
            heading_level: 3
            inherited_members: [plot]
            members_order: source
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
nav:
  - Start:
      - Installation: installation.md
      - Tutorial: index.md
      - Concepts: concepts.md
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
      - Work in Python: python.md
      - Use your own network: own-method.md
  - Methods:
      - Looking at each step: inspecting.md
      - Finding the gland: finding.md
      - The learned method: learned.md
      - The mrf method: mrf.md
      - The texture method: texture.md
      - The simulator: simulator.md
  - Results:
      - Accuracy: results.md
      - Speed: speed.md
  - Reference:
      - Messages and remedies: messages.md
      - Commands: commands.md
      - Python API: api.md
      - Files: files.md
      - Metrics: metrics.md
  - The code:
      - Architecture: architecture.md
      - Contributing: contributing.md
