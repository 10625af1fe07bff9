"""Running recordings through both pipelines, singly and in batches."""
