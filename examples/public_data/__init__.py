"""Downloads the public data sets that examples and tests use, and converts them to CSV."""
