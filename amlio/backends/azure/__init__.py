"""Runs a Plan on Azure ML, through the official SDK."""
