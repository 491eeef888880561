$schema: https://azuremlschemas.azureedge.net/latest/schedule.schema.json
name: tides-nightly
display_name: Nightly
description: Runs a job file as it is.
tags: {team: coast}
properties: {origin: nightly}
trigger:
  type: cron
  expression: 30 2 * * 1-5
  start_time: "2026-01-05T00:00:00"
  end_time: "2099-01-05T00:00:00"
  time_zone: Romance Standard Time
create_job: ../pipeline/whole-component.yml
