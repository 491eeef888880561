# This job has a mistake on purpose. `make demo` finds it, fixes a copy of the job, and runs that.
code: src
command: python train.py --learning_rate ${{inputs.learning_rate}}
inputs:
  learning_rate: 0.05
environment:
  image: library/python:3.12
