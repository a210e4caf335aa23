"""Evaluation: benchmark files, the official metrics, runs and reports."""
