"""What runs inside a worker process.

A worker starts in tens of milliseconds, with only the standard library and the modules of core that
need no more: the word splitter and `Dialect`.
"""
