"""Measurements of the product. Each module with a `main` is one command: `python -m benchmarks.<name>`."""
