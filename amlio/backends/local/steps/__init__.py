"""Runs the steps of a pipeline, each as a local job of its own."""
