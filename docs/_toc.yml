root: index
subtrees:
  - caption: Find the good models
    entries:
      - file: your-data
      - file: additive
      - file: swag
        entries: [{ file: model-classes }]
      - file: trees
        entries: [{ file: tree-explorer }]
      - file: scores
      - file: projection
      - file: weights
      - file: cluster
  - caption: Look and decide
    entries:
      - file: explorer
      - file: model-sets
      - file: audit
      - file: shipping
      - file: dashboards
  - caption: Guides
    entries:
      - file: guide-clinical
      - file: guide-lending
      - file: teaching
  - caption: Label
    entries:
      - file: labeling
      - file: labeling-text
      - file: labeling-app
  - caption: Reference
    entries:
      - file: api
        entries: [{ glob: reference/* }]
      - file: details/index
        entries: [{ glob: details/* }]
      - file: performance
      - file: limits
      - file: model-file
      - file: label-file
  - caption: Extend
    entries:
      - file: writing-a-search
      - file: writing-a-view
      - file: architecture
