$schema: https://azuremlschemas.azureedge.net/latest/data.schema.json
name: tides-raw
version: 2
type: uri_folder
path: azureml://datastores/lake/paths/tides/
auto_delete_setting: {condition: created_greater_than, value: 30d}
