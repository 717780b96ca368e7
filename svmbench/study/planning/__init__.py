"""From keys, as typed or passed, to the list of runs."""
