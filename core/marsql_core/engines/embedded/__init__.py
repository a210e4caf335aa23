"""A language model in this process, on torch and transformers.

`engine` hands `calls` to a `scheduler`, which keeps their tokens in a `prefixes` tree and takes
them through the `model` together, a step at a time. Importing this package loads no torch.
"""

from marsql_core.engines.embedded.engine import EmbeddedEngine

__all__ = ["EmbeddedEngine"]
