import pytest

from marsql_core.methods.choices import choose
from marsql_core.settings.sections import PipelineSettings


@pytest.mark.parametrize(("recipe", "papers"), [("mars", "weighted"), ("mats", "tournament")])
def test_a_guided_model_is_no_judge_unless_it_is_asked_to_be(recipe, papers):
    assert choose(PipelineSettings(recipe=recipe)).selector == papers
    assert choose(PipelineSettings(recipe=recipe), guided=True).selector == "fit"
    assert choose(PipelineSettings(recipe=recipe, selector=papers), guided=True).selector == papers
