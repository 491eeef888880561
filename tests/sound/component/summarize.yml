$schema: https://azuremlschemas.azureedge.net/latest/sparkComponent.schema.json
type: spark
name: tides_summarize
code: ../shared/src
entry: {file: train.py}
py_files: [score.py]
files: [tides.csv]
jars: ["abfss://tools@coast.dfs.core.windows.net/readers.jar"]
archives: ["abfss://tools@coast.dfs.core.windows.net/charts.zip"]
args: --readings ${{inputs.readings}} --summary ${{outputs.summary}}
conf:
  spark.driver.cores: 1
  spark.driver.memory: 2g
  spark.executor.cores: 2
  spark.executor.memory: 2g
  spark.executor.instances: 2
inputs:
  readings: {type: uri_folder, mode: direct}
outputs:
  summary: {type: uri_folder, mode: direct}
