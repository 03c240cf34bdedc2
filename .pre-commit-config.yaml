repos:
  - repo: local
    hooks:
      - id: lint
        name: ruff, mypy, import-linter, the manifest and the manual
        entry: python3 run.py lint
        language: system
        pass_filenames: false
