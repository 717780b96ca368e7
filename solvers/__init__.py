"""The backends. The framework finds them by name and imports none."""
