$schema: https://azuremlschemas.azureedge.net/latest/data.schema.json
name: tides-file
version: "1"
description: One file, uploaded from here.
tags: {team: coast}
type: uri_file
path: ../shared/table/tides.csv
datastore: lake
