"""Predicts a job's data path, measures it, and explains it afterwards."""
