"""Studies: plan runs from keys, execute them in workers, and keep them in a folder."""
