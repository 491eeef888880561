# The rules that hold a command against its script's parser. job-files.yml explains the keys.
unknown-argument:
  job: |
    code: src
    command: python fit.py --learning_rate 0.01
  files:
    src/fit.py: |
      import argparse

      parser = argparse.ArgumentParser()
      parser.add_argument("--learning-rate", type=float)
      args = parser.parse_args()
  mend: [learning_rate, learning-rate]
ignored-argument:
  job: |
    code: src
    command: python fit.py --batchsize 64
  files:
    src/fit.py: |
      import argparse

      parser = argparse.ArgumentParser()
      parser.add_argument("--batch-size", type=int, default=8)
      args, _ = parser.parse_known_args()
  mend: [batchsize, batch-size]
missing-argument:
  job: |
    code: src
    command: python fit.py --epochs 3
  files:
    src/fit.py: |
      import argparse

      parser = argparse.ArgumentParser()
      parser.add_argument("--epochs", type=int)
      parser.add_argument("--out", required=True)
      args = parser.parse_args()
  mend: [--epochs 3, --epochs 3 --out outputs]
flag-without-value:
  job: |
    code: src
    command: python fit.py --amp --epochs 3
  files:
    src/fit.py: |
      import argparse

      parser = argparse.ArgumentParser()
      parser.add_argument("--amp", choices=["fp16", "bf16"])
      parser.add_argument("--epochs", type=int)
      args = parser.parse_args()
  mend: [--amp --epochs, --amp bf16 --epochs]
switch-with-value:
  job: |
    code: src
    command: python fit.py --shuffle ${{inputs.shuffle}}
    inputs: {shuffle: true}
  files:
    src/fit.py: |
      import argparse

      parser = argparse.ArgumentParser()
      parser.add_argument("--shuffle", action="store_true")
      args = parser.parse_args()
  mend: ['action="store_true"', 'type=lambda text: text.lower() == "true"']
conflicting-arguments:
  job: |
    code: src
    command: python fit.py --fp16 --bf16
  files:
    src/fit.py: |
      import argparse

      parser = argparse.ArgumentParser()
      precision = parser.add_mutually_exclusive_group()
      precision.add_argument("--fp16", action="store_true")
      precision.add_argument("--bf16", action="store_true")
      args = parser.parse_args()
  mend: [--fp16 --bf16, --bf16]
argument-type:
  job: |
    code: src
    command: python fit.py --steps ${{inputs.steps}}
    inputs: {steps: 1e3}
  files:
    src/fit.py: |
      import click


      @click.command()
      @click.option("--steps", type=int)
      def main(steps):
          print(steps)


      main()
  mend: ["1e3", "1000"]
argument-choice:
  job: |
    code: src
    command: python fit.py --optimizer ${{inputs.optimizer}}
    inputs: {optimizer: Adam}
  files:
    src/fit.py: |
      import argparse

      parser = argparse.ArgumentParser()
      parser.add_argument("--optimizer", choices=["adam", "sgd"])
      args = parser.parse_args()
  mend: [Adam, adam]
false-read-as-true:
  job: |
    code: src
    command: python fit.py --freeze ${{inputs.freeze}}
    inputs: {freeze: false}
  files:
    src/fit.py: |
      import argparse

      parser = argparse.ArgumentParser()
      parser.add_argument("--freeze", type=bool)
      args = parser.parse_args()
  mend: [type=bool, 'type=lambda text: text.lower() == "true"']
unquoted-value:
  job: |
    command: ./label --title ${{inputs.title}}
    inputs: {title: ResNet (small)}
  mend: ["${{inputs.title}}", '"${{inputs.title}}"']
empty-value:
  job: |
    command: ./label --note ${{inputs.note}}
    inputs: {note: ""}
  mend: ['""', none]
