"""Training on one machine, with TRL and PEFT. Importing this package loads torch."""

import os

from huggingface_hub import constants

constants.HF_HUB_DISABLE_TELEMETRY = True  # or TRL reports each run to the hub
os.environ.setdefault("TRL_EXPERIMENTAL_SILENCE", "1")
