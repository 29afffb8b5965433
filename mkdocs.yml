site_name: urnest
strict: true
validation:
  anchors: warn
  omitted_files: warn
theme:
  name: material
  font: false
markdown_extensions:
  - pymdownx.snippets:
      check_paths: true
  - pymdownx.superfences
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            docstring_options:
              warnings: false
nav:
  - index.md
  - Models: [rasch.md, durations.md, counts.md, selection.md, meta-analysis.md, custom-models.md]
  - Using a fit: [priors.md, command-line.md, reading.md, reports.md, sensitivity.md, storage.md]
  - Theory: [certificates.md, tail-mass.md, lab.md, theory-in-figures.md]
  - Measurements: [coverage.md, performance.md]
  - Methods: [methods/mixtures.md, methods/selection.md, methods/derivations.md]
  - Reference: [api.md, architecture.md, Changelog: changelog.md]
