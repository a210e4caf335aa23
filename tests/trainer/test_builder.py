from marsql_core.contracts.ports import AgentSetup, Rollout
from marsql_trainer.builder import rollouts_name


def test_stored_rollouts_have_the_names_that_the_first_release_gave_them():
    model = {"name": "m", "embedded": True, "dtype": "int8", "samples_together": 4}
    setup = AgentSetup(model=model, style="guided", prompts="p", sampling={})
    schema = {"database": "d", "dialect": "sqlite", "version": "v", "tables": []}
    task = {"database": "d", "question": "q"}
    order = Rollout(task=task, grounded_schema=schema, number=0, seed=1, max_turns=2)
    assert rollouts_name("f", setup, [order]).endswith("/f13d4b03297392a89e0eef11")
