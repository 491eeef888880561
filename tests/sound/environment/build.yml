$schema: https://azuremlschemas.azureedge.net/latest/environment.schema.json
name: tides-built
version: 1
build: {path: ../shared/image, dockerfile_path: Dockerfile}
datastore: lake
auto_delete_setting: {condition: last_accessed_greater_than, value: 30d}
