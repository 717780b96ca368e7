"""The figures. Each is a `Chart`: the table of what it shows, and how to draw a panel of it."""
