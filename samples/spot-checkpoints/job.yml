# To watch it resume after an eviction: amlio submit job.yml --local --preempt-after 2s
description: Survives a spot eviction by keeping its checkpoint in an rw_mount output.
code: src
command: python train.py --steps ${{inputs.steps}} --checkpoints ${{outputs.checkpoints}}
inputs:
  steps: 20
outputs:
  checkpoints:
    type: uri_folder
    mode: rw_mount
queue_settings:
  job_tier: spot
environment:
  image: library/python:3.12
