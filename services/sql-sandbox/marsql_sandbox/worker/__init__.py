"""What runs inside a worker process.

Only the standard library is imported here, so that a worker starts in tens of milliseconds.
"""
