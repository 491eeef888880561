name: tides-weekly
trigger:
  type: recurrence
  frequency: week
  interval: 1
  start_time: "2026-01-05T00:00:00"
  time_zone: UTC
  schedule: {hours: [6, 18], minutes: 15, week_days: [monday, thursday]}
create_job:
  type: pipeline
  job: ../pipeline/inline.yml
  experiment_name: tides-weekly
  display_name: Weekly
  tags: {cadence: weekly}
  settings: {continue_on_step_failure: true}
  inputs: {epochs: 30}
  outputs:
    model: {type: uri_folder, mode: rw_mount}
