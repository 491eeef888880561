"""SQL with NumPy's arrays: sqlglot finds the array expressions, and DuckDB runs the rest."""
