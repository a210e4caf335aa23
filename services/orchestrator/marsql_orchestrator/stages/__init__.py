"""What recipes are made of.

A stage that only improves the answer never loses it: when it is down or late, the question goes on
without it and says so in a warning.
"""

from marsql_orchestrator.context import QuestionContext
from marsql_orchestrator.stages import criticism, generation, grounding, selection


class QuestionStages(QuestionContext):
    """What a recipe is given as its `Stages`."""

    ground = grounding.ground
    generate = generation.generate
    critique = criticism.critique
    fix = criticism.fix
    select = selection.select
