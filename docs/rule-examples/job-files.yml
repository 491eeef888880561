# One mistake for each rule. `make docs` renders them into rules.md, and the tests check that each
# job gives exactly its finding, and none once `mend` has replaced the first text with the second.
# `set` is given as `--set`, and `files` are written beside the job. Both are mended too.
# `values` names the one of the `files` that is given as `--values`.
# `online`, `channel` and `uploads` stand in for the workspace, a conda channel and a code folder.
# A job that has no `environment` is given one. Beside it stand src/train.py, data/a.csv,
# table/MLTable, and the component train.yml, with inputs `epochs` and an optional `start`.
duplicate-key:
  job: |
    command: echo one
    command: echo two
  mend: ["one\ncommand: echo", "one && echo"]
misspelt-key:
  job: |
    command: ls ${{inputs.n}}
    inptus: {n: 1}
  mend: [inptus, inputs]
misplaced-key:
  job: |
    command: ls
    timeout: 3600
  mend: ["timeout: 3600", "limits: {timeout: 3600}"]
unknown-key:
  job: |
    command: ls
    owner: vision
  mend: ["owner: vision", "tags: {owner: vision}"]
missing-key:
  job: |
    command: ls
    distribution: {process_count_per_instance: 2}
  mend: ["{process", "{type: mpi, process"]
wrong-type:
  job: |
    command: ls
    limits: {timeout: 2h}
  mend: [2h, "7200"]
invalid-value:
  job: |
    command: ls
    distribution: {type: torch}
  mend: [torch, pytorch]
job-type:
  job: |
    type: comand
    command: ls
  mend: [comand, command]
lost-key:
  job: |
    type: automl
    amlio: {profile: sequential}
  mend: ["amlio: {profile: sequential}\n", ""]
unsent-variables:
  files:
    greet.yml: |
      type: command
      environment: azureml:env:1
      command: echo $WHO
      environment_variables: {WHO: world}
  job: |
    type: pipeline
    compute: azureml:cpu
    jobs:
      greet:
        component: greet.yml
  mend: ["greet.yml", "greet.yml\n    environment_variables: {WHO: world}"]
unknown-binding:
  job: |
    type: pipeline
    compute: azureml:cpu
    inputs: {epochs: 3}
    jobs:
      train:
        component: train.yml
        inputs:
          epochs: ${{parent.inputs.epoch}}
  mend: ["epoch}", "epochs}"]
pipeline-cycle:
  job: |
    type: pipeline
    compute: azureml:cpu
    jobs:
      train:
        component: train.yml
        inputs:
          epochs: 3
          start: ${{parent.jobs.train.outputs.model}}
  mend: ["      start: ${{parent.jobs.train.outputs.model}}\n", ""]
unordered-steps:
  job: |
    type: pipeline
    compute: azureml:cpu
    jobs:
      first:
        component: train.yml
        inputs: {epochs: 3}
        outputs:
          model: {path: azureml://datastores/models/paths/base}
      second:
        component: train.yml
        inputs:
          epochs: 3
          start: {path: azureml://datastores/models/paths/base}
  mend: ["start: {path: azureml://datastores/models/paths/base}", "start: ${{parent.jobs.first.outputs.model}}"]
unknown-port:
  job: |
    type: pipeline
    compute: azureml:cpu
    jobs:
      train:
        component: train.yml
        inputs: {epocs: 3}
  mend: [epocs, epochs]
unbound-input:
  job: |
    type: pipeline
    compute: azureml:cpu
    jobs:
      train:
        component: train.yml
  mend: [train.yml, "train.yml\n    inputs: {epochs: 3}"]
binding-type:
  job: |
    type: pipeline
    compute: azureml:cpu
    inputs:
      start: {type: uri_folder, path: data}
    jobs:
      train:
        component: train.yml
        inputs:
          epochs: ${{parent.inputs.start}}
  mend: ["epochs: ${{parent.inputs.start}}", "epochs: 3"]
binding-mode:
  job: |
    type: pipeline
    compute: azureml:cpu
    outputs:
      model: {mode: upload}
    jobs:
      train:
        component: train.yml
        inputs: {epochs: 3}
        outputs:
          model: {path: "${{parent.outputs.model}}", mode: rw_mount}
  mend: [", mode: rw_mount", ""]
missing-compute:
  job: |
    type: pipeline
    jobs:
      train:
        component: train.yml
        inputs: {epochs: 3}
  mend: ["jobs:", "settings: {default_compute: azureml:serverless}\njobs:"]
misspelt-step-key:
  job: |
    type: pipeline
    compute: azureml:cpu
    jobs:
      train:
        component: train.yml
        inputs: {epochs: 3}
        resourses: {instance_count: 1}
  mend: [resourses, resources]
invalid-name:
  job: |
    command: ls
    experiment_name: image model
  mend: [image model, image-model]
invalid-mode:
  job: |
    command: ls ${{inputs.d}}
    inputs:
      d: {path: data, mode: rw_mount}
  mend: [rw_mount, ro_mount]
missing-path:
  job: |
    command: ls ${{inputs.d}}
    inputs:
      d: {replicas: []}
  mend: ["[]", "[data]"]
several-paths:
  job: |
    command: ls ${{inputs.d}}
    inputs:
      d: {path: data, replicas: [data]}
  mend: ["path: data, ", ""]
paths-need-mltable:
  job: |
    command: ls ${{inputs.d}}
    inputs:
      d: {type: uri_folder, paths: [data/]}
  mend: [uri_folder, mltable]
path-on-compute:
  job: |
    command: ls /mnt/d
    inputs:
      d: {path: data, path_on_compute: mnt/d}
  mend: [": mnt", ": /mnt"]
output-asset:
  job: |
    command: ls ${{outputs.model}}
    outputs:
      model: {version: 2}
  mend: ["{version", "{name: model, version"]
invalid-expect:
  job: |
    command: ls ${{inputs.d}}
    inputs:
      d: {path: data, expect: {size: large}}
  mend: [large, 2TB]
uri-as-literal:
  job: |
    command: ls ${{inputs.d}}
    inputs:
      d: azureml:images:3
  mend: ["azureml:images:3", "{path: 'azureml:images:3'}"]
malformed-path:
  job: |
    command: ls ${{inputs.d}}
    inputs:
      d:
        path: azureml://datastores/blob/images/
  mend: [blob/, blob/paths/]
unsupported-uri:
  job: |
    command: ls ${{inputs.d}}
    inputs:
      d:
        path: s3://bucket/images/
  mend: ["images/", "images/\n    mode: direct"]
missing-file:
  job: |
    command: ls
    code: scr
  mend: [scr, src]
file-or-folder:
  job: |
    command: ls ${{inputs.d}}
    inputs:
      d: {path: data/a.csv}
  mend: ["{path", "{type: uri_file, path"]
doubtful-type:
  job: |
    command: ls ${{inputs.d}}
    inputs:
      d:
        path: azureml://datastores/blob/paths/train.csv
  mend: [".csv", ".csv\n    type: uri_file"]
https-folder:
  job: |
    command: ls ${{inputs.d}}
    inputs:
      d:
        path: https://account.blob.core.windows.net/data/images/
  mend: ["https://account.blob.core.windows.net/data", "wasbs://data@account.blob.core.windows.net"]
odd-path:
  job: |
    command: ls ${{inputs.d}}
    inputs:
      d:
        path: azureml://datastores/blob/paths/images\train
  mend: ['\', /]
output-path:
  job: |
    command: ls ${{outputs.o}}
    outputs:
      o:
        path: ./results
  mend: [./, "azureml://datastores/blob/paths/"]
remote-code:
  job: |
    command: ls
    code: git+https://example.com/train.git
  mend: ["git+https://example.com/train.git", src]
placeholder:
  job: |
    command: ls
    compute: azureml:<CLUSTER>
  mend: [<CLUSTER>, gpu]
mltable-folder:
  job: |
    command: ls ${{inputs.t}}
    inputs:
      t: {type: mltable, path: data}
  mend: ["path: data", "path: table"]
mltable-entry:
  files: {other/MLTable: "paths:\n  - file: ../data/a.csv\n"}
  job: |
    command: ls ${{inputs.t}}
    inputs:
      t: {type: mltable, path: other}
  mend: [other, table]
mltable-wildcard:
  files: {other/MLTable: "paths:\n  - file: ./*.csv\n"}
  job: |
    command: ls ${{inputs.t}}
    inputs:
      t: {type: mltable, path: other}
  mend: [other, table]
mltable-contents:
  files:
    other/MLTable: |
      paths:
        - folder: .
      transformations:
        - read_delimited:
          delimiter: ";"
  job: |
    command: ls ${{inputs.t}}
    inputs:
      t: {type: mltable, path: other}
  mend: [other, table]
mltable-schema:
  files: {other/MLTable: "paths:\n  - folder: .\ntransformations:\n  - read_parquet:\n"}
  job: |
    command: ls ${{inputs.t}}
    inputs:
      t: {type: mltable, path: other}
  mend: [other, table]
unknown-transformation:
  files: {other/MLTable: "paths:\n  - folder: .\ntransformations:\n  - read_csv\n"}
  job: |
    command: ls ${{inputs.t}}
    inputs:
      t: {type: mltable, path: other}
  mend: [other, table]
hidden-folder:
  job: |
    command: ls ${{inputs.t}}
    inputs:
      t:
        paths:
          - azureml://datastores/blob/paths/camera1/
          - azureml://datastores/blob/paths/camera10/
  mend: [camera1/, camera01/]
undefined-input:
  job: |
    command: echo ${{inputs.learning_rte}}
    inputs: {learning_rate: 0.1}
  mend: [_rte, _rate]
undefined-output:
  job: |
    command: echo ${{outputs.model}}
  mend: ["}}\n", "}}\noutputs: {model: {}}\n"]
absent-optional-input:
  job: |
    command: echo $[[--seed ${{inputs.sed}}]]
    inputs: {seed: 1}
  mend: [.sed, .seed]
unknown-expression:
  job: |
    command: echo ${{input.seed}}
    inputs: {seed: 1}
  mend: [input., inputs.]
malformed-reference:
  job: |
    command: echo ${inputs.seed}
    inputs: {seed: 1}
  mend: ["{inputs.seed}", "{{inputs.seed}}"]
retired-syntax:
  job: |
    command: echo [--seed ${{inputs.seed}}]
    inputs: {seed: 1}
  mend: ["[--seed ${{inputs.seed}}]", "$[[--seed ${{inputs.seed}}]]"]
unused-input:
  job: |
    command: ls data
    inputs:
      d: {path: data}
  mend: [ls data, "ls ${{inputs.d}}"]
unused-output:
  job: |
    command: date > model/made
    outputs: {model: {}}
  mend: [model/, "${{outputs.model}}/"]
broken-command:
  job: |
    command: echo it's done
  mend: [it's done, "\"it's done\""]
typographic-character:
  job: |
    command: echo --title “first run”
  mend: [“first run”, '"first run"']
broken-line:
  job: |
    command: >-
      echo
        --epochs 3
  mend: ["    --", "  --"]
script-outside-code:
  job: |
    code: src
    command: python src/train.py
  mend: [src/train, train]
missing-script:
  job: |
    code: src
    command: python trian.py
  mend: [trian, train]
nested-launcher:
  job: |
    code: src
    command: torchrun train.py
    distribution: {type: pytorch, process_count_per_instance: 4}
  mend: [torchrun, python]
invalid-environment:
  job: |
    command: ls
    environment: azureml:train-env
  mend: [train-env, train-env@latest]
conflicting-keys:
  job: |
    command: ls
    identity: {type: user_identity, client_id: "1234"}
  mend: [user_identity, managed]
idle-nodes:
  job: |
    command: ls
    resources: {instance_count: 4}
  mend: ["4}", "4}\ndistribution: {type: pytorch}"]
short-timeout:
  job: |
    command: ls
    limits: {timeout: 8}
  mend: ["8", "28800"]
shm-size:
  job: |
    command: ls
    resources: {shm_size: 16GiB}
  mend: [GiB, g]
needs-identity:
  job: |
    command: ls ${{inputs.d}}
    inputs:
      d:
        path: abfss://data@account.dfs.core.windows.net/images/
  mend: ["images/", "images/\nidentity: {type: user_identity}"]
copies-downloaded:
  job: |
    command: ls ${{inputs.d}}
    inputs:
      d: {replicas: [data], mode: download}
  mend: [download, ro_mount]
no-rank:
  job: |
    command: ls ${{inputs.d}}
    inputs:
      d: {replicas: ["azureml:east:1", "azureml:west:1"]}
    resources: {instance_count: 2}
  mend: ["2}", "2}\ndistribution: {type: pytorch}"]
unread-shards:
  job: |
    command: ls ${{inputs.d}}
    inputs:
      d: {shards: ["azureml:first:1", "azureml:second:1"]}
    distribution: {type: pytorch, process_count_per_instance: 1}
  mend: ["instance: 1", "instance: 2"]
unread-replicas:
  job: |
    command: ls ${{inputs.d}}
    inputs:
      d: {replicas: ["azureml:east:1", "azureml:west:1"]}
  mend: [', "azureml:west:1"', ""]
same-account:
  job: |
    command: ls ${{inputs.d}}
    inputs:
      d:
        replicas:
          - wasbs://one@east.blob.core.windows.net/images/
          - wasbs://two@east.blob.core.windows.net/images/
    distribution: {type: pytorch, process_count_per_instance: 2}
  mend: [two@east, two@west]
cannot-expand:
  job: |
    command: |
      cat <<'END'
      ${{inputs.d}}
      END
    inputs:
      d: {replicas: [data]}
  mend: ["'END'", END]
unknown-profile:
  job: |
    command: ls ${{inputs.d}}
    inputs:
      d: {path: data, profile: sequental}
  mend: [sequental, sequential]
profile-needs-mount:
  job: |
    command: ls ${{inputs.d}}
    inputs:
      d: {path: data, mode: download, profile: sequential}
  mend: [download, ro_mount]
prefetch-needs-mount:
  job: |
    command: ls ${{inputs.d}}
    inputs:
      d: {path: data, mode: download, prefetch: data}
  mend: [download, ro_mount]
prefetch-needs-cache:
  job: |
    command: ls ${{inputs.d}}
    inputs:
      d: {path: data, profile: small-files, prefetch: data}
  mend: [small-files, multi-epoch]
stale-prefetch:
  job: |
    command: amlio_prefetch 1 1 '' data d "${{inputs.d}}" none 157286400 81 4; ls ${{inputs.d}}
    inputs:
      d: {path: data, profile: small-files}
  mend: [small-files, multi-epoch]
ineffective-prefetch:
  job: |
    command: ls ${{inputs.d}}
    inputs:
      d: {type: uri_file, path: "azureml://datastores/d/paths/all.tar", prefetch: names}
  mend: ["prefetch: names", "prefetch: data"]
profile-conflict:
  job: |
    command: ls ${{inputs.images}} ${{inputs.index}}
    inputs:
      images: {path: data, profile: multi-epoch}
      index: {path: table, profile: random-seek}
  mend: ["profile: random-seek", "mode: download"]
unknown-setting:
  job: |
    command: ls
    amlio:
      settings: {http_retries_count: 3}
  mend: [retries, retry]
invalid-setting:
  job: |
    command: ls
    environment_variables:
      RSLEX_DOWNLOADER_THREADS: 0
  mend: [": 0", ": 8"]
misspelt-variable:
  job: |
    command: ls
    environment_variables:
      RSLEX_DOWNLOAD_THREADS: 8
  mend: [DOWNLOAD, DOWNLOADER]
ineffective-setting:
  job: |
    command: ls ${{inputs.d}}
    inputs:
      d: {path: data}
    amlio:
      settings: {memory_cache_size: 1GB}
  mend: ["data}", "data, profile: multi-epoch}"]
yaml-changes-value:
  job: |
    command: echo ${{inputs.python_version}}
    inputs: {python_version: 3.10}
  mend: ["3.10", '"3.10"']
secret:
  job: |
    command: ls
    environment_variables:
      WANDB_API_KEY: EXAMPLE0EXAMPLE0
  mend: ["WANDB_API_KEY: EXAMPLE0EXAMPLE0", "KEY_VAULT: team-vault"]
unexpanded-expression:
  job: |
    command: ls
    environment_variables:
      HF_TOKEN: ${{secrets.HF_TOKEN}}
  mend: ["HF_TOKEN: ${{secrets.HF_TOKEN}}", "KEY_VAULT: team-vault"]
unexpanded-variable:
  job: |
    command: ls
    environment_variables:
      HF_HOME: ${HOME}/models
  mend: ["${HOME}", /tmp]
unknown-rule:
  job: |
    command: ls  # amlio: ignore[secrets]
  mend: [secrets, secret]
misspelt-override:
  job: |
    command: echo ${{inputs.rate}}
    inputs: {rate: 0.1}
  set: inputs.ratte=0.5
  mend: [ratte, rate]
sampling-mismatch:
  job: |
    type: sweep
    trial: {command: "echo ${{search_space.rate}}", environment: "azureml:env:1"}
    objective: {goal: minimize, primary_metric: loss}
    limits: {max_total_trials: 10}
    search_space:
      rate: {type: uniform, min_value: 0.1, max_value: 0.5}
    sampling_algorithm: grid
  mend: [grid, random]
empty-search:
  job: |
    type: sweep
    trial: {command: "echo ${{search_space.rate}}", environment: "azureml:env:1"}
    objective: {goal: minimize, primary_metric: loss}
    limits: {max_total_trials: 10}
    search_space:
      rate: {type: uniform, min_value: 0.9, max_value: 0.5}
  mend: ["0.9", "0.1"]
log-bounds:
  job: |
    type: sweep
    trial: {command: "echo ${{search_space.rate}}", environment: "azureml:env:1"}
    objective: {goal: minimize, primary_metric: loss}
    limits: {max_total_trials: 10}
    search_space:
      rate: {type: loguniform, min_value: 0.0001, max_value: 0.1}
  mend: ["0.0001, max_value: 0.1", "-9.21, max_value: -2.303"]
boolean-choice:
  job: |
    type: sweep
    trial: {command: "echo ${{search_space.augment}}", environment: "azureml:env:1"}
    objective: {goal: minimize, primary_metric: loss}
    limits: {max_total_trials: 10}
    search_space:
      augment: {type: choice, values: [true, "False"]}
  mend: ["true", '"True"']
bandit-slack:
  job: |
    type: sweep
    trial: {command: "echo ${{search_space.rate}}", environment: "azureml:env:1"}
    objective: {goal: minimize, primary_metric: loss}
    limits: {max_total_trials: 10}
    search_space:
      rate: {type: choice, values: [0.1, 0.5]}
    early_termination: {type: bandit}
  mend: ["type: bandit", "type: bandit, slack_factor: 0.1"]
step-name:
  job: |
    type: pipeline
    compute: azureml:cpu
    jobs:
      Train-Model: {component: train.yml, inputs: {epochs: 3}}
  mend: [Train-Model, train_model]
component-type:
  job: |
    type: pipeline
    compute: azureml:cpu
    jobs:
      train: {type: parallel, component: train.yml, inputs: {epochs: 3}}
  mend: [parallel, command]
unloadable:
  job: |
    type: pipeline
    compute: azureml:cpu
    inputs:
      epochs: {type: integer, default: 3}
    jobs:
      train: {component: train.yml, inputs: {epochs: "${{parent.inputs.epochs}}"}}
  mend: ["{type: integer, default: 3}", "3"]
optional-outside-block:
  kind: component
  job: |
    name: train
    command: echo --seed ${{inputs.seed}}
    inputs:
      seed: {type: integer, optional: true}
  mend: ["--seed ${{inputs.seed}}", "$[[--seed ${{inputs.seed}}]]"]
optional-to-required:
  kind: component
  job: |
    type: pipeline
    name: retrain
    inputs:
      epochs: {type: integer, optional: true}
    jobs:
      train: {component: train.yml, inputs: {epochs: "${{parent.inputs.epochs}}"}}
  mend: ["optional: true", "default: 3"]
value-not-allowed:
  kind: component
  job: |
    name: train
    command: echo ${{inputs.epochs}}
    inputs:
      epochs: {type: integer, default: many}
  mend: [many, "10"]
spark-settings:
  job: |
    type: spark
    code: src
    entry: {file: train.py}
    compute: azureml:spark
    conf:
      spark.driver.cores: 1
      spark.driver.memory: 2g
      spark.executor.cores: 2
      spark.executor.memory: 2g
  mend: ["conf:\n", "conf:\n  spark.executor.instances: 2\n"]
service-limit:
  job: |
    command: ls
    tags:
      ? resnet50-on-the-cleaned-images-with-heavy-augmentation-and-a-cosine-schedule-and-label-smoothing-again
      : best
  mend: [-and-label-smoothing-again, ""]
schedule-needs-stock-job:
  kind: schedule
  job: |
    name: nightly
    trigger: {type: cron, expression: 0 2 * * *}
    create_job: tuned.yml
  mend: [tuned.yml, stock.yml]
invalid-trigger:
  kind: schedule
  job: |
    name: nightly
    trigger: {type: cron, expression: 0 24 * * *}
    create_job: stock.yml
  mend: ["24", "0"]
unclear-override:
  job: |
    command: ls
    environment_variables: {LOG_LEVEL: info}
  files:
    prod.yml: |
      environment_variables:
        # LOG_LEVEL: debug
  values: prod.yml
  mend: ["# LOG_LEVEL", LOG_LEVEL]
ambiguous-path:
  job: |
    command: ls
  files:
    envs/prod.yml: |
      code: src
  values: envs/prod.yml
  mend: ["code: src", "code: ../src"]
