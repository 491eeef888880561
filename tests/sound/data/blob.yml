name: tides-charts
type: uri_folder
path: wasbs://charts@coast.blob.core.windows.net/2025/
