"""Families: how one is declared and found, and how a command's words become a model."""
