"""`marsql plugins`."""

import json

from marsql.cli import options
from marsql.cli.display import complain
from marsql.registries import REGISTRIES


def plugins(config: options.Config, as_json: options.Json = False) -> None:
    """List the recipes, selectors, engines, databases and rewards that can be used."""
    listed = {registry.kind: list(registry.working()) for registry in REGISTRIES}
    lines = [f"{kind:<11}{', '.join(names)}" for kind, names in listed.items()]
    print(json.dumps(listed) if as_json else "\n".join(lines))
    for registry in REGISTRIES:
        for problem in registry.problems():
            complain("Warning", str(problem))
