"""MLflow's stores, reached without MLflow.

Importing it takes seconds and changes the importing process, and its reader of files takes a
half-written line for a value. The tests check all of this against MLflow itself.
"""
