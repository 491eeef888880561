"""Predicts how fast a job will read its data.

In this package, "the guide" is Microsoft's guide "Access data in a job", in Azure ML's
documentation. It has the model's only figures from real nodes.
"""
