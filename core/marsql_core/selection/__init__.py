"""Picking one answer from many trajectories, for serving and replay alike.

It is in core because the orchestrator must be able to vote while validation is down.
"""
