"""A run's output folder, on the cluster."""

import fcntl
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import ValidationError

from marsql_core.contracts.errors import InputError
from marsql_core.prompting.styles import CHECKPOINT_STYLE
from marsql_trainer.plan import Plan

RECORD = "marsql-plan.json"
LOCK = ".marsql-lock"
LOOK_EVERY_S = 1.0


def checkpoints_of(plan: Plan) -> Path:
    return plan.out / "checkpoints"


def has_model(plan: Plan) -> bool:
    return (plan.out / "config.json").exists()


@contextmanager
def claimed(plan: Plan) -> Iterator[None]:
    """Hold the folder for this job alone, if it is free or holds the run that is to be resumed."""
    try:
        if plan.resume:
            _check_resumable(plan)
        else:
            _check_free(plan)
        plan.out.mkdir(parents=True, exist_ok=True)
        lock = (plan.out / LOCK).open("w")
    except OSError as error:
        raise InputError(f"Cannot write to {plan.out} on the cluster: {error.strerror}.") from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"Another job is training into {plan.out}. Stop it first.") from None
        except OSError:
            pass  # Some shared file systems have no locks.
        yield


def record(plan: Plan) -> None:
    """Say whose the folder is, in place of whatever an earlier attempt said."""
    (plan.out / RECORD).write_text(plan.model_dump_json(indent=2), "utf-8")
    shutil.rmtree(plan.out / CHECKPOINT_STYLE, ignore_errors=True)


@contextmanager
def kept_servable(plan: Plan) -> Iterator[None]:
    """Put the job's style beside each model as it is saved. OpenRLHF has no hook for that."""
    ended = threading.Event()

    def watch() -> None:
        while not ended.wait(LOOK_EVERY_S):
            with suppress(OSError):  # as when OpenRLHF deletes an old checkpoint under us
                _make_servable(plan)

    _make_servable(plan)
    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()
        _make_servable(plan)


def _make_servable(plan: Plan) -> None:
    for model in (plan.out, *checkpoints_of(plan).glob("*_hf")):
        # safetensors writes for the owner alone, and the server is often another user.
        for weights in model.glob("*.safetensors"):
            with suppress(PermissionError):  # They are then a worker's, under another user.
                shutil.copymode(plan.out / RECORD, weights)
        if not (model / CHECKPOINT_STYLE).exists():
            shutil.copytree(CHECKPOINT_STYLE, model / CHECKPOINT_STYLE, dirs_exist_ok=True)


def _has_checkpoint(plan: Plan) -> bool:
    """DeepSpeed writes `latest` once a checkpoint is whole."""
    return any((checkpoints_of(plan) / name).exists() for name in ("latest", "_actor/latest"))


def _check_free(plan: Plan) -> None:
    """A run that ended before it saved anything may be written over."""
    if _has_checkpoint(plan) or has_model(plan):
        raise InputError(f"{plan.out} holds a run already. Add --resume, or name another --out.")
    names = {path.name for path in plan.out.glob("*")} - {LOCK, "lost+found"}
    if names and RECORD not in names:
        raise InputError(f"{plan.out} on the cluster is not empty. Name another --out.")


def _check_resumable(plan: Plan) -> None:
    # OpenRLHF itself would start from the beginning without a word.
    if not _has_checkpoint(plan):
        raise InputError(f"{plan.out} holds no checkpoint to resume. Run without --resume.")
    try:
        earlier = Plan.model_validate_json((plan.out / RECORD).read_bytes())
    except (FileNotFoundError, ValidationError):
        raise InputError(f"{plan.out} holds no run of this backend to resume.") from None
    before = _fixed(earlier)
    for name, value in _fixed(plan).items():
        if value != before[name]:
            raise InputError(f"The run in {plan.out} has {name} {before[name]}, not {value}.")


def _fixed(plan: Plan) -> dict[str, object]:
    """What a resumed run cannot change. DeepSpeed saves a shard for each GPU."""
    return {
        "the objective": plan.objective,
        "the agent": plan.job,
        "the model": plan.model,
        "the style": plan.style.model_dump(exclude={"folder"}),
        "the reward": plan.reward if plan.objective == "grpo" else None,
        "a batch of": plan.tuning.batch_size,
        "a GPU count of": plan.tuning.nodes * plan.tuning.gpus,
    }
