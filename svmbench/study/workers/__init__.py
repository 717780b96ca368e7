"""Worker processes, local or on a cluster, and what they do with a run."""
