"""Answers shown as text, JSON, workbooks, pictures and pages."""
