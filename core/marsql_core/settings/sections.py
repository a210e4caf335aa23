"""Every setting, by the table that holds it."""

import codecs
import json
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args
from zoneinfo import available_timezones

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    HttpUrl,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    PrivateAttr,
    SecretStr,
    model_validator,
)

from marsql_core.contracts.answers import GrounderName
from marsql_core.contracts.errors import LimitExceeded
from marsql_core.contracts.jobs import AGENTS, RoleName
from marsql_core.contracts.models import Precision
from marsql_core.contracts.users import Attributes, User
from marsql_core.registry import Kind, names

KIB, MIB, GIB = 2**10, 2**20, 2**30
DEFAULT_MODEL = "Qwen/Qwen2.5-Coder-1.5B-Instruct"
DEMO_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
STORE_FILE = "store.sqlite"

Action = Literal["ask", "execute", "feedback", "curate", "act_for"]


def _from_list(value: Any) -> Any:
    """A variable or a flag gives a list as JSON or with commas."""
    if not isinstance(value, str):
        return value
    if value.startswith("["):
        return json.loads(value)
    return [part.strip() for part in value.split(",") if part.strip()]


def _from_json(value: Any) -> Any:
    return json.loads(value) if isinstance(value, str) else value


def _row_rules(value: Any) -> Any:
    """TOML reads an unquoted `sales.orders` as a table in a table."""
    if not isinstance(rules := _from_json(value), dict):
        return rules
    flat: dict[str, Any] = {}
    for name, rule in rules.items():
        inner = _row_rules(rule) if isinstance(rule, dict) else {"": rule}
        flat |= {".".join(filter(None, (name, rest))): each for rest, each in inner.items()}
    return flat


def _lower(value: Any) -> str:
    return str(value).lower()


def _precision(value: Any) -> str:
    return "auto" if value is None else _lower(value)


def is_sendable(key: str) -> bool:
    """Whether a bearer key can stand in a header."""
    return bool(re.fullmatch(r"[!-~]+", key))


def _sendable(secret: SecretStr) -> SecretStr:
    if not is_sendable(secret.get_secret_value()):
        raise ValueError("a key is printable ASCII with no spaces, and not empty")
    return secret


def _time_zone(name: str) -> str:
    zones = {zone.lower(): zone for zone in available_timezones()}
    if (zone := zones.get(name.strip().replace(" ", "_").lower())) is None:
        raise ValueError(f"{name!r} is no time zone; write one as Europe/Berlin or UTC")
    return zone


def _codec(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f"{name!r} is no encoding; write one as cp1252 or utf-16") from None
    return codecs.lookup(name).name.removesuffix("-sig")


def _delimiter(text: str) -> str:
    if not re.fullmatch(r"[\t!#-~]", mark := "\t" if text.lower() in ("tab", r"\t") else text):
        raise ValueError("a delimiter is one character, such as ; or |, or the word tab")
    return mark


def _web_origin(text: str) -> str:
    """As a browser sends it."""
    origin = text.strip().lower().removesuffix("/")
    if not re.fullmatch(r"\*|https?://([a-z0-9._-]+|\[[0-9a-f:]+\])(:[0-9]+)?", origin):
        raise ValueError(f"{text!r} is no origin; write one as https://app.example.com")
    return origin.removesuffix(":443" if origin.startswith("https") else ":80")


def _registered(kind: Kind) -> AfterValidator:
    def check(name: str) -> str:
        if name not in names(kind):
            raise ValueError(f"{name!r} is unknown; the {kind} are {', '.join(names(kind))}")
        return name

    return AfterValidator(check)


Bearer = Annotated[SecretStr, AfterValidator(_sendable)]
WebOrigin = Annotated[str, AfterValidator(_web_origin)]
UserPath = Annotated[Path, AfterValidator(lambda path: path.expanduser())]


class Section(BaseModel):
    """A table of settings. `NAME_file` reads the secret `NAME` from a file."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _read_secret_files(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        values = dict(values)
        for name, field in cls.model_fields.items():
            types = (field.annotation, *get_args(field.annotation))
            if (SecretStr in types or Bearer in types) and (
                path := values.pop(f"{name}_file", None)
            ):
                try:
                    values[name] = Path(path).expanduser().read_text("utf-8-sig").strip()
                except OSError as error:
                    raise ValueError(f"cannot read {name}_file {path}: {error.strerror}") from None
        return values


class FileFormat(Section):
    """What cannot always be told from a data file."""

    encoding: Annotated[str, AfterValidator(_codec)] | None = None
    delimiter: Annotated[str, AfterValidator(_delimiter)] | None = None
    quotes: bool | None = None
    decimal: Literal[".", ","] | None = None
    date_order: Annotated[Literal["dmy", "mdy", "ymd"], BeforeValidator(_lower)] | None = None
    header_row: int | None = Field(None, ge=0, lt=200)
    footer_rows: int | None = Field(None, ge=0, le=100)
    text_columns: Annotated[list[str] | None, BeforeValidator(_from_list)] = None


class FileSettings(FileFormat):
    tables: dict[str, FileFormat] = {}


class DatabaseSettings(Section):
    url: SecretStr
    schemas: Annotated[list[str], BeforeValidator(_from_list)] = []
    hide: Annotated[list[str], BeforeValidator(_from_list)] = []
    rows: Annotated[dict[str, str], BeforeValidator(_row_rules)] = {}
    example_values: bool = True
    not_secret: Annotated[list[str], BeforeValidator(_from_list)] = []
    knowledge: UserPath | None = None
    timezone: Annotated[str, AfterValidator(_time_zone)] | None = None
    unchanging: bool = False
    max_connections: PositiveInt = 8
    max_scan_bytes: PositiveInt = 10 * GIB
    files: FileSettings = FileSettings()

    @property
    def has_rules(self) -> bool:
        return bool(self.hide or self.rows)


class BareDatabase(DatabaseSettings):
    """One that was given by its path or URL alone, so another may come to have its name."""


class EngineSettings(Section):
    kind: Annotated[str, _registered("engines")] | None = None
    model: str | None = None
    urls: Annotated[list[HttpUrl], BeforeValidator(_from_list)] = []
    api_key: SecretStr | None = None
    style: str | None = None
    thinking: bool | None = None
    thinking_tokens: PositiveInt | None = None
    context_tokens: PositiveInt | None = None
    max_concurrency: PositiveInt = 256
    extra_body: Annotated[dict[str, Any], BeforeValidator(_from_json)] = {}
    device: str | None = None
    dtype: Annotated[Literal["auto", Precision], BeforeValidator(_precision)] = "auto"
    cache_bytes: PositiveInt = GIB

    @model_validator(mode="after")
    def _http_has_a_server(self) -> Self:
        if self.kind == "http" and not self.urls:
            raise ValueError("an engine of the kind http needs `urls`")
        return self

    @property
    def engine_kind(self) -> str:
        return self.kind or ("http" if self.urls else "embedded")


class AgentSettings(Section):
    """Sampling that is left out takes the role's own default."""

    engine: str = "default"
    max_tokens: PositiveInt | None = None
    temperature: float | None = Field(None, ge=0)
    top_p: float | None = Field(None, gt=0, le=1)
    top_k: int | None = Field(None, ge=0)


class Budget(Section):
    """For a day in UTC: of a key as a whole, and of each user that it acts for."""

    daily_questions: NonNegativeInt | None = None
    daily_tokens: NonNegativeInt | None = None
    user_daily_questions: NonNegativeInt | None = None
    user_daily_tokens: NonNegativeInt | None = None

    @property
    def has_budget(self) -> bool:
        return any(getattr(self, name) is not None for name in Budget.model_fields)


class KeySettings(Budget):
    secret: Bearer
    databases: Annotated[list[str] | None, BeforeValidator(_from_list)] = None
    can: Annotated[list[Action], BeforeValidator(_from_list)] = ["ask", "execute", "feedback"]
    rate: PositiveFloat | None = None
    attributes: Annotated[Attributes, BeforeValidator(_from_json)] = {}

    @classmethod
    def for_everything(cls, secret: SecretStr) -> Self:
        return cls(secret=secret, can=list(get_args(Action)))


class PipelineSettings(Section):
    """What is left as None follows from the recipe and the model: see `methods.choices`."""

    recipe: Annotated[str, _registered("recipes")] = "mars"
    trajectories: PositiveInt | None = None
    max_turns: PositiveInt = 5
    grounder: GrounderName | None = None
    selector: Annotated[str, _registered("selectors")] | None = None
    early_stop: bool = False
    min_confidence: float | None = Field(None, ge=0, le=1)
    seed: int | None = None
    state_date: bool | None = None
    repair: bool = True
    hints: bool = True
    critic: bool = True
    fixer: bool = True


class GroundingSettings(Section):
    weights: UserPath | None = None
    schema_tokens: PositiveInt = 3_000


class Tuning(Section):
    """The defaults are those of MARS-SQL's GRPO. The trainer lays each other paper's over them."""

    learning_rate: PositiveFloat = 1e-6
    batch_size: PositiveInt = 128
    micro_batch_size: PositiveInt = 4
    epochs: PositiveInt = 1
    gradient_clip: PositiveFloat = 0.5
    prompt_tokens: PositiveInt = 4_096
    response_tokens: PositiveInt = 2_572
    lora_rank: NonNegativeInt = 0
    rollouts: PositiveInt = 3
    temperature: PositiveFloat = 0.6
    top_p: float = Field(0.95, gt=0, le=1)
    clip: PositiveFloat = 0.2
    kl: float = Field(0, ge=0)
    orpo_weight: PositiveFloat = 0.5
    rounds: PositiveInt = 2
    holdout: float = Field(0.05, ge=0, lt=1)
    seed: int = Field(0, ge=0, lt=2**32)
    save_steps: PositiveInt = 20
    tracker: Annotated[Literal["tensorboard", "wandb"], BeforeValidator(_lower)] = "tensorboard"
    nodes: PositiveInt = 1
    gpus: PositiveInt = 8
    extra: Annotated[dict[str, Any], BeforeValidator(_from_json)] = {}

    @property
    def context_tokens(self) -> int:
        return self.prompt_tokens + self.response_tokens


class TrainingSettings(Tuning):
    ray_address: HttpUrl = HttpUrl("http://127.0.0.1:8265")
    sandbox_url: HttpUrl | None = None
    sandbox_token: Bearer | None = None


class Limits(Section):
    question_bytes: PositiveInt = 32 * KIB
    sql_bytes: PositiveInt = 256 * KIB
    body_bytes: PositiveInt = MIB
    service_body_bytes: PositiveInt = 32 * MIB
    max_trajectories: PositiveInt = 64
    max_turns: PositiveInt = 20
    question_timeout_s: PositiveFloat | None = None
    max_question_timeout_s: PositiveFloat = 3_600
    questions: PositiveInt = 32
    queued_questions: NonNegativeInt = 64
    requests: PositiveInt = 8_192
    drain_s: NonNegativeInt = 125
    query_timeout_s: PositiveFloat = 30
    max_query_timeout_s: PositiveFloat = 600
    rows: PositiveInt = 1_000
    max_rows: PositiveInt = 1_000_000
    result_bytes: PositiveInt = 64 * MIB
    workers: PositiveInt = 16
    worker_memory_bytes: PositiveInt = GIB
    queued_queries: NonNegativeInt = 4_096
    cache_bytes: PositiveInt = 256 * MIB
    batch_queries: PositiveInt = 1_024
    tables: PositiveInt = 10_000
    index_values: PositiveInt = 2_000_000
    index_column_values: PositiveInt = 1_000_000
    index_value_characters: PositiveInt = 128
    index_read_s: PositiveFloat = 120
    index_wait_s: PositiveFloat = 5
    index_rest_s: PositiveFloat = 10
    index_age_s: PositiveFloat = 900
    learn_file_bytes: PositiveInt = GIB
    learn_queries: PositiveInt = 1_000_000
    file_bytes: PositiveInt = 20 * GIB
    workbook_bytes: PositiveInt = 2 * GIB
    folder_files: PositiveInt = 1_000
    file_columns: PositiveInt = 4_096
    attributes: PositiveInt = 32
    attribute_bytes: PositiveInt = 64 * KIB
    attribute_values: PositiveInt = 1_000

    def enforce(self, limit: str, value: float | None, what: str) -> None:
        """Refuse a value that is past a limit, naming the setting that would raise it."""
        most = getattr(self, limit)
        if value is not None and value > most:
            raise LimitExceeded(f"{what} is {value:,}; the most is {most:,} (limits.{limit}).")

    def enforce_on_user(self, user: User | None) -> None:
        if user and (attributes := user.attributes):
            self.enforce("attributes", len(attributes), "The number of attributes")
            longest = max(
                len(each) if isinstance(each, list) else 0 for each in attributes.values()
            )
            self.enforce("attribute_values", longest, "The number of values in an attribute")
            size = len(json.dumps(attributes, ensure_ascii=False).encode(errors="replace"))
            self.enforce("attribute_bytes", size, "The size of the attributes in bytes")


class StoreSettings(Section):
    enabled: bool = True
    url: SecretStr | None = None
    password: SecretStr | None = None
    retention_days: float = Field(90, ge=0, le=100_000)
    keep_rows: bool = True
    timeout_s: PositiveFloat = 5

    def location(self, home: Path) -> str:
        return self.url.get_secret_value().strip() if self.url else str(home / STORE_FILE)


class AuditSettings(Section):
    enabled: bool = False
    required: bool = False
    retention_days: float = Field(365, ge=0, le=100_000)


class Services(Section):
    sandbox: HttpUrl | None = None
    grounding: HttpUrl | None = None
    generation: HttpUrl | None = None
    validation: HttpUrl | None = None
    token: Bearer | None = None


class Settings(Section):
    home: UserPath = Field(Path("~/.marsql"), validate_default=True)
    api_key: Bearer | None = None
    keys: dict[str, KeySettings] = {}
    allow_keyless: bool = False
    cors_origins: Annotated[list[WebOrigin], BeforeValidator(_from_list)] = []
    metrics_by_key: bool = False
    attributes: Annotated[Attributes, BeforeValidator(_from_json)] = {}
    log_level: Annotated[Literal["info", "warning", "error"], BeforeValidator(_lower)] = "info"
    databases: dict[str, DatabaseSettings] = {}
    files: FileSettings = FileSettings()
    engines: dict[str, EngineSettings] = {}
    agents: dict[RoleName, AgentSettings] = {}
    pipeline: PipelineSettings = PipelineSettings()
    grounding: GroundingSettings = GroundingSettings()
    training: TrainingSettings = TrainingSettings()
    limits: Limits = Limits()
    services: Services = Services()
    store: StoreSettings = StoreSettings()
    audit: AuditSettings = AuditSettings()
    _folder: Path = PrivateAttr(Path())

    @property
    def folder(self) -> Path:
        """That of the settings file."""
        return self._folder

    @property
    def user(self) -> User | None:
        """Whoever runs a command or calls `connect`. A server's callers never stand for them."""
        return User(id="", attributes=self.attributes) if self.attributes else None

    def for_serving(self) -> Self:
        return self.model_copy(update={"attributes": {}})

    def read_from(self, file: Path) -> Self:
        settings = self.model_copy()
        settings._folder = file.parent
        return settings

    def agent(self, role: RoleName) -> AgentSettings:
        """A role that names no engine has that of its agent's main role."""
        own, main = (self.agents.get(name, AgentSettings()) for name in (role, AGENTS[role]))
        return (
            own
            if "engine" in own.model_fields_set
            else own.model_copy(update={"engine": main.engine})
        )

    def engine(self, name: str) -> EngineSettings:
        return self.engines.get(name, EngineSettings())

    def without_store(self) -> Self:
        return self.model_copy(update={"store": StoreSettings(enabled=False)})

    @model_validator(mode="after")
    def _agents_name_real_engines(self) -> Self:
        for role, agent in self.agents.items():
            if agent.engine not in ("default", *self.engines):
                raise ValueError(f"agents.{role}.engine: there is no [engines.{agent.engine}]")
        return self

    @model_validator(mode="after")
    def _what_needs_the_store_has_it(self) -> Self:
        if self.audit.required and not (self.audit.enabled and self.store.enabled):
            raise ValueError("audit.required needs audit.enabled and store.enabled")
        for name, key in self.keys.items():
            if key.has_budget and not self.store.enabled:
                raise ValueError(f"keys.{name}: a daily budget needs store.enabled")
        return self

    @model_validator(mode="after")
    def _keys_are_distinct(self) -> Self:
        if reserved := self.keys.keys() & {"default", "service"}:
            raise ValueError(f"keys.{min(reserved)}: that ID stands for api_key or services.token")
        secrets = [key.secret for key in self.keys.values()]
        shared = {self.api_key, self.services.token} & set(secrets)
        if shared or len(set(secrets)) < len(secrets):
            raise ValueError("two keys have the same secret")
        return self
