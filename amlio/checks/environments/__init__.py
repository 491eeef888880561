"""Rules about conda files, requirements and Dockerfiles."""
