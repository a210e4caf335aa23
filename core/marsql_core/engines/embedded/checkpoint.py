"""Finding a model's files. Nothing here needs torch, so a bad name is refused at once."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx

from marsql_core.contracts.errors import ModelUnavailable
from marsql_core.settings.sections import DEMO_MODEL

# Plain causal attention in every layer, and logits that are the output layer's alone. Others
# would run too, and answer wrongly, so the tests compare each of these with `generate`.
ARCHITECTURES = ("llama", "mistral", "olmo2", "phi3", "qwen2", "qwen3", "qwen3_moe", "smollm3")

SMALL_FILES = ["*.json", "*.jinja", "*.txt", "*.model"]
WEIGHTS = "model*.safetensors"
HUB_TIMEOUT_S = 10


@dataclass(frozen=True, slots=True)
class Checkpoint:
    name: str
    folder: Path
    revision: str


def unavailable(name: str, cause: str) -> ModelUnavailable:
    cause = cause.strip().partition("\n")[0].rstrip(".")
    fix = "" if name == DEMO_MODEL else f" Try --model {DEMO_MODEL}"
    return ModelUnavailable(f"Cannot load the model {name}: {cause}.{fix}")


def find_checkpoint(name: str) -> Checkpoint:
    """A folder if there is one of that name, or else a model of the hub, downloaded once."""
    is_local = _is_local(name)
    folder = Path(name).expanduser() if is_local else _cached(name) or _download(name)
    _check_kind(name, folder)
    if not _has_weights(folder):
        raise unavailable(name, "its safetensors weights are missing")
    return Checkpoint(name, folder, _local_revision(folder) if is_local else folder.name)


def is_on_disk(name: str) -> bool:
    """`find_checkpoint` would download nothing."""
    return _is_local(name) or _cached(name) is not None


def _is_local(name: str) -> bool:
    return name.startswith((".", "/", "~")) or Path(name).is_dir()


def _cached(name: str) -> Path | None:
    """A whole copy is used without asking the hub, so it works offline and stays the same."""
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(name, "tokenizer_config.json")
    if isinstance(found, str) and _has_weights(Path(found).parent):
        return Path(found).parent
    return None


def ask_hub(name: str) -> None:
    """Raise unless the hub has this model for us."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url
    from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled

    try:
        # A download retries for half a minute before it says that the hub is away; this does not.
        get_hf_file_metadata(hf_hub_url(name, "config.json"), timeout=HUB_TIMEOUT_S)
    except HfHubHTTPError as error:
        cause = f"it is no folder here, and the hub answers HTTP {error.response.status_code}"
        raise unavailable(name, cause) from error
    except (httpx.TransportError, OfflineModeIsEnabled) as error:
        raise unavailable(name, "it is not downloaded, and the hub cannot be reached") from error


def _download(name: str) -> Path:
    from huggingface_hub import hf_hub_download, snapshot_download

    ask_hub(name)
    folder = Path(hf_hub_download(name, "config.json")).parent
    # Small files first: a model that we would refuse is refused before gigabytes arrive.
    for files in (SMALL_FILES, [WEIGHTS]):
        snapshot_download(name, revision=folder.name, allow_patterns=files, ignore_patterns="*/*")
        _check_kind(name, folder)
    return folder


def _check_kind(name: str, folder: Path) -> None:
    if not folder.is_dir():
        raise unavailable(name, "there is no such folder")
    if not (folder / "config.json").exists():
        raise unavailable(name, "it has no config.json")
    kind = _read(folder / "config.json").get("model_type")
    if kind not in ARCHITECTURES:
        raise unavailable(
            name,
            f"the embedded engine runs {', '.join(ARCHITECTURES)} models; "
            f"a {kind} model needs a server and --engine-url, and is trained only on a cluster",
        )
    inline_template = _read(folder / "tokenizer_config.json").get("chat_template")
    if not inline_template and not (folder / "chat_template.jinja").exists():
        raise unavailable(name, "it has no chat template")


def _has_weights(folder: Path) -> bool:
    shards = _read(folder / "model.safetensors.index.json").get("weight_map", {}).values()
    return all((folder / file).exists() for file in set(shards) or {"model.safetensors"})


def weight_files(folder: Path) -> set[Path]:
    """Those that transformers loads. The folder may hold older ones too."""
    if (whole := folder / "model.safetensors").exists():
        return {whole}
    shards = _read(folder / "model.safetensors.index.json")["weight_map"]
    return {folder / name for name in shards.values()}


def _local_revision(folder: Path) -> str:
    """Changes whenever the weights are written, without reading gigabytes to find out."""
    stats = [file.stat() for file in sorted(folder.glob(WEIGHTS))]
    written = [(stat.st_size, stat.st_mtime_ns) for stat in stats]
    return hashlib.sha256(repr(written).encode()).hexdigest()[:16]


def _read(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_bytes())) if path.exists() else {}
