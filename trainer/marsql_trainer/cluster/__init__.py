"""The `openrlhf` backend: training as a job on a Ray cluster.

`submission` and `jobs` run on the user's machine and need neither Ray nor OpenRLHF. `driver` is the
job's entrypoint, and `agent` is loaded beside each vLLM engine.
"""
