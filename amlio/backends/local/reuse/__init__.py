"""Skips the steps in which nothing has changed since an earlier job ran them."""
