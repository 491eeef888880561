type: pipeline
jobs:
  summarize:
    type: spark
    component: ../component/summarize.yml
    identity: {type: managed}
    resources: {instance_type: standard_e4s_v3, runtime_version: "3.4"}
    inputs:
      readings: {type: uri_folder, path: "azureml://datastores/lake/paths/tides/", mode: direct}
    outputs:
      summary: {type: uri_folder, mode: direct}
  count:
    type: spark
    compute: azureml:spark-pool
    code: ../shared/src
    entry: {file: train.py}
    args: --summary ${{inputs.summary}}
    inputs:
      summary: ${{parent.jobs.summarize.outputs.summary}}
    conf:
      spark.driver.cores: 1
      spark.driver.memory: 2g
      spark.executor.cores: 2
      spark.executor.memory: 2g
      spark.dynamicAllocation.enabled: true
      spark.dynamicAllocation.minExecutors: 1
      spark.dynamicAllocation.maxExecutors: 4
