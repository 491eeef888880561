- id: amlio-validate
  name: Check Azure ML files
  description: Checks jobs, components, environments, data assets and schedules offline, and leaves other YAML alone.
  entry: amlio validate --skip-unrelated
  language: python
  types: [yaml]
