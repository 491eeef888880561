"""The files of a dataset, as docs/dataset-format.md specifies them."""
