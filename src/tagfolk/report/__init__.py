"""The report of a profile, and the look that it shares with the web app."""

from tagfolk.report import charts
from tagfolk.report.look import environment, stylesheet
from tagfolk.report.page import render

__all__ = ["charts", "environment", "render", "stylesheet"]
