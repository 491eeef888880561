- id: amlio-validate
  name: Check Azure ML job files
  description: Checks job files offline, and leaves other YAML alone.
  entry: amlio validate --only-jobs
  language: python
  types: [yaml]
