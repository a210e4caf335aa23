"""In the place of `train_sft`: saves a checkpoint and waits, or if resumed saves the model."""

import os
import sys
import time
from pathlib import Path


def flag(name):
    return Path(sys.argv[sys.argv.index(name) + 1])


if "--ckpt.load_enable" in sys.argv:
    (flag("--ckpt.output_dir") / "config.json").write_text("{}")
else:
    (flag("--ckpt.path") / "global_step1_hf").mkdir(parents=True)
    (flag("--ckpt.path") / "latest").write_text("global_step1")
    print(f"The rank is process {os.getpid()}.", flush=True)
    time.sleep(600)
