"""Stands for every script that the sound jobs run."""

import sys

print(sys.argv[1:])
