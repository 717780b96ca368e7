"""What fast code stands on: cached compilation, vector instructions and threads."""
