- id: amlio-validate
  name: Check Azure ML files
  description: Checks jobs, components, environments, data assets and schedules offline, and leaves other YAML alone.
  entry: amlio validate --skip-unrelated
  language: python
  types: [yaml]
  require_serial: true # One call must see a pipeline together with its components' files.

- id: amlio-validate-all
  name: Check all Azure ML files
  description: Checks the whole repository offline, so that a changed script, conda file or component cannot break a job unnoticed.
  entry: amlio validate .
  language: python
  pass_filenames: false
  always_run: true # A commit that only deletes a file can break a job too.
