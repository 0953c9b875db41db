"""Exports games for the web, and runs them in Chromium."""
