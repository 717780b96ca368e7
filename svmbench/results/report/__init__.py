"""The report: one offline page, with its figures and tables as files for a paper."""

from svmbench.results.report.page import write_report

__all__ = ["write_report"]
