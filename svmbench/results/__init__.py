"""What a study's rows mean: the verdict, tables, plots and the report.

`comparison`, `verdict` and `ratios` work on plain rows and import neither pandas nor matplotlib,
so the command can print its summary without waiting for them.
"""
