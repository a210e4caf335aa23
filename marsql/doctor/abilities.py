"""Says what a model can do, from a fresh probe, and what marsql chose for it."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from marsql.doctor.findings import Caution, Check
from marsql_core.contracts.errors import EngineUnavailable, MarsqlError, SettingsError
from marsql_core.contracts.jobs import RoleName, role_for
from marsql_core.contracts.models import Abilities, ModelInfo
from marsql_core.engines.ability_cache import AbilityCache
from marsql_core.engines.adapted import adapted_to
from marsql_core.engines.port import Engine, Sampling
from marsql_core.engines.probe import COUNT, probe
from marsql_core.methods.choices import choose, without_default_verifier
from marsql_core.methods.recipe import RECIPES
from marsql_core.prompting.styles import Style, load_style, style_for
from marsql_core.settings.sections import EngineSettings, Settings

_THIRD_WORD = re.compile(r"(?:\s*\S+){2}\s+(\S+)(?:\s+\S+){3}")
_THINKING = {
    "never": "It answers without thinking first.",
    "optional": "It thinks before it answers, and that can be turned off.",
    "always": "It thinks before it answers, and that cannot be turned off.",
}


async def check_abilities(
    engine: Engine, settings: Settings, name: str, roles: Collection[RoleName]
) -> Check:
    chosen, can = settings.engine(name), await probe(engine)
    served = await engine.info()
    if settings.home.exists():  # a check should leave nothing behind where nothing was
        AbilityCache(settings.home, chosen).put(served, can)
    model = adapted_to(served, can, chosen)
    style = _style(chosen, model)
    speed = f", at about {can.tokens_a_second:.0f} tokens a second" if can.tokens_a_second else ""
    yield f"It generates{speed}."
    for outcome in _described(can, style, roles):
        yield outcome
    if not served.embedded and can.thinks != "always":
        yield await _stopping(engine, can)
    yield _choices(settings, chosen, model, style, roles)
    if chosen.thinking is False and can.thinks == "always":
        yield Caution("`thinking` is false, but it thinks anyway. See if `extra_body` can stop it.")


def _style(engine: EngineSettings, model: ModelInfo) -> Style:
    try:
        return style_for(model, load_style(engine.style) if engine.style else None)
    except SettingsError:  # which the style's own check reports
        return load_style("chat")


def _described(
    can: Abilities, style: Style, roles: Collection[RoleName]
) -> Iterator[str | Caution | MarsqlError]:
    writes = bool({"generation", "planner", "fixer"} & set(roles))
    yield _THINKING[can.thinks]
    yield f"It {'follows' if can.follows_tags else 'does not follow'} our tags unaided."
    if not can.writes_joins:
        yield "It did not join two tables when a question needed that."
    if can.calls_tools:
        yield "It calls tools."
    elif style.base == "tools" and writes:
        yield Caution("It called no tool, as the style needs. Use --style chat.")
    else:
        yield "It called no tool."
    if can.continues:
        yield "It continues an assistant message."
    elif style.guided or (style.inline and writes):
        fix = "Use --style chat, or a server such as vLLM."
        yield EngineUnavailable(f"It does not continue a message, as the style needs. {fix}")
    else:
        yield "It does not continue an assistant message."
    if can.probabilities:
        yield "It gives the probabilities of Yes and No."
    elif "validation" in roles or style.guided:
        yield Caution(
            "It gives no probabilities for Yes and No, so a vote will pick each answer. "
            "A verifier needs a server with logprobs, and a model that need not think first."
        )


async def _stopping(engine: Engine, can: Abilities) -> str | Caution:
    """The adapter cuts the text whatever the server did, so only the count of tokens tells."""
    greedy = Sampling(max_tokens=24)
    greedy = replace(greedy, thinking=False) if can.thinks == "optional" else greedy
    whole = await engine.complete(COUNT, greedy)
    if not (third := _THIRD_WORD.match(whole.text)):
        return Caution("Its reply was too short to try stop strings on. Check the model.")
    if not whole.usage.completion_tokens:
        return Caution("It counts no tokens, so `usage` will be 0 and stop strings went untried.")
    stopped = await engine.complete(COUNT, greedy, [third[1]])
    if stopped.usage.completion_tokens < whole.usage.completion_tokens:
        return "It stops at stop strings."
    return Caution(
        "It writes on past stop strings, which costs time and tokens. "
        "Use a server that takes `stop`, and do not remove that field in `extra_body`."
    )


def _choices(
    settings: Settings,
    engine: EngineSettings,
    model: ModelInfo,
    style: Style,
    roles: Collection[RoleName],
) -> str:
    def said(name: str, value: object, setting: object) -> str:
        return f"{name} {value}{'' if setting is None else ' (set)'}"

    budget, pipeline = model.thinking_tokens, settings.pipeline
    thinking = "on" if budget else "off" if model.abilities else "as it was trained"
    parts = [said("style", style.base, engine.style), said("thinking", thinking, engine.thinking)]
    parts += [said("thinking_tokens", budget, engine.thinking_tokens)] if budget else []
    choices = choose(pipeline, style.guided, style.conversational)
    if "validation" in roles and model.abilities and not model.abilities.probabilities:
        choices = without_default_verifier(choices, pipeline)
    if role_for(RECIPES[choices.recipe].writer) in roles:
        parts += [
            said("grounder", choices.grounder, pipeline.grounder),
            said("selector", choices.selector, pipeline.selector),
        ]
    if model.abilities and model.abilities.slow and not model.embedded:
        most = model.samples_together
        parts.append(f"{most} trajectories at a time" if most > 1 else "one trajectory at a time")
    return f"Chosen for it: {', '.join(parts)}."
