"""Tests that import the real OpenRLHF. `test_openrlhf.py` runs them in its environment."""

import copy
from types import SimpleNamespace
from unittest.mock import patch

import pytest
import ray
from deepspeed.launcher import runner
from openrlhf.datasets import SFTDataset
from openrlhf.datasets.utils import blending_datasets
from openrlhf.trainer.ppo_trainer import prepare_datasets
from openrlhf.trainer.ray.vllm_engine import RolloutRayActor
from openrlhf.utils import get_strategy, get_tokenizer
from vllm import LOGPROB, SamplingParams
from without_gpu import actor_options, described, parsed, sample_generator

from marsql_core.contracts.errors import EngineUnavailable, InputError, Unavailable
from marsql_core.engines.embedded.tokenizer import Tokenizer
from marsql_core.prompting.roles import Role
from marsql_core.prompting.styles import load_style
from marsql_generation.agent import GenerationAgent
from marsql_trainer.cluster.commands import command
from marsql_trainer.cluster.submission import stage
from marsql_trainer.problems import RenderedDemonstration, TrainingProblem
from tests.scripted import ScriptedEngine, in_order
from tests.trainer.cluster.plans import FENCED, GOLD, LOOK, SOLVE, plan_of, problem_of


def flags_of(words):
    start = next(at for at, word in enumerate(words) if word.startswith("openrlhf.cli."))
    with patch.object(ray, "init"):
        return parsed(words[start], words[start + 1 :])


@pytest.fixture
def staged(scripted_model, tmp_path, monkeypatch):
    """Enters a job's working directory, as Ray would, and gives its flags."""
    monkeypatch.chdir(tmp_path)

    def enter(examples, *kind, **choices):
        plan = plan_of(*kind, **{"model": str(scripted_model), "gpus": 1} | choices)
        return flags_of(stage(plan, tmp_path, examples, [], "http://x", None).manifest.command)

    return enter


@pytest.fixture
def play(staged, bookshop_sandbox, job_variables, monkeypatch):
    """Takes a question through OpenRLHF's dataset, agent loader, rollout actor and masks."""
    monkeypatch.setenv("RAY_ADDRESS", "none")
    monkeypatch.setattr("marsql_trainer.cluster.agent.PAUSES_S", (0, 0))

    async def run(question, job="generation", *, table=None, logprobs=None, **choices):
        problem = await problem_of(bookshop_sandbox, question, table=table)
        flags = staged([problem], "grpo", job, batch_size=1, **choices)
        actor = object.__new__(RolloutRayActor.__ray_actor_class__)
        await actor.__init__(**actor_options(flags))
        generator = sample_generator(flags, [])
        [(_, [prompt], [label], _)] = generator.prompts_dataloader
        shared = SamplingParams(temperature=0.3, top_p=0.9, max_tokens=None, logprobs=logprobs)
        before, context = copy.copy(shared), flags.data.max_len
        responses = await actor.generate_responses(
            prompt, label, shared, context, generator.tokenizer, num_samples=2
        )
        assert shared == before
        assert TrainingProblem.model_validate_json(label) == problem
        experience = generator._process_response_into_experience(responses[1], max_len=context)
        assert experience.sequences[0].tolist() == responses[1]["observation_tokens"]
        return SimpleNamespace(
            **described(experience, generator.tokenizer),
            experience=experience,
            calls=actor.llm.calls,
        )

    return run


@pytest.mark.parametrize("style", ["mars", "chat"])
async def test_the_loss_is_on_what_the_model_wrote_and_on_nothing_else(play, style):
    episode = await play("Who explores?", style=style)
    assert "Travel" in episode.text.partition(LOOK)[2]
    assert episode.learnt == LOOK + SOLVE
    assert episode.experience.action_mask.sum() == len(LOOK + SOLVE), "tokens were encoded again"
    assert (episode.reward, episode.score, episode.right, episode.turns) == (1, 1, 1, 2)


@pytest.mark.parametrize("style", ["mars", "chat"])
async def test_training_and_serving_make_the_same_text(
    play, style, scripted_model, bookshop_sandbox
):
    engine = ScriptedEngine(in_order(LOOK, SOLVE))
    agent = GenerationAgent(Role(engine, load_style(style)), bookshop_sandbox)
    problem = await problem_of(bookshop_sandbox, "Who explores?")
    await agent.generate(problem.rollout, lambda turn: None)
    served = Tokenizer.load(scripted_model).render(engine.calls[-1][0]) + SOLVE
    assert (await play("Who explores?", style=style)).text == served


@pytest.mark.parametrize(
    ("question", "reward", "figure"),
    [("Who is wrong?", 0, None), ("Who does not think?", -1, "bad_format")],
)
async def test_only_a_right_episode_scores_for_dynamic_filtering(play, question, reward, figure):
    episode = await play(question)
    assert (episode.reward, episode.score) == (reward, 0)
    assert episode.bad_format == (figure == "bad_format")


async def test_the_engine_stops_before_the_model_can_make_up_an_observation(play):
    episode = await play("Who runs on?")
    assert "Made up" not in episode.text
    assert episode.learnt == LOOK + SOLVE


async def test_each_turn_has_its_own_limit_with_the_rollouts_sampling_and_no_seed(play):
    calls = (await play("Who explores?")).calls
    assert {(p.max_tokens, p.temperature, p.top_p, p.seed) for _, p in calls} == {
        (1024, 0.3, 0.9, None)
    }


async def test_an_episode_ends_at_the_turn_limit(play):
    episode = await play("Who never ends?")
    assert episode.learnt == LOOK * 3
    assert (episode.reward, episode.unfinished) == (-1, 1)


async def test_an_episode_that_runs_out_of_context_is_unfinished(play):
    prompt = (await play("Who rambles?")).experience.action_mask[0].argmax().item() + 1
    episode = await play("Who rambles?", prompt_tokens=prompt, response_tokens=50)
    assert len(episode.learnt) == 50
    assert (episode.reward, episode.unfinished, episode.experience.truncated) == (-1, 1, True)


async def test_a_long_prompt_is_refused_and_not_cut(play):
    with pytest.raises(InputError, match="too long"):
        await play("Who explores?", prompt_tokens=100, response_tokens=50)


async def test_the_engines_logprobs_line_up_with_the_mask(play):
    experience = (await play("Who explores?", logprobs=1)).experience
    assert experience.rollout_log_probs.tolist() == (experience.action_mask * LOGPROB).tolist()


async def test_a_short_outage_costs_no_reward(play, service):
    service.failures = 2
    assert (await play("Who explores?")).reward == 1
    assert service.failures == 0


async def test_a_long_outage_is_retried_and_then_raised(play, service):
    service.failures = 100
    with pytest.raises(Unavailable, match="sandbox"):
        await play("Who explores?")
    assert 100 - service.failures >= 3, "one of the two rollouts has used both of its pauses"


async def test_an_aborted_request_is_raised(play):
    with pytest.raises(EngineUnavailable, match="abort"):
        await play("Who is aborted?")


async def test_a_guided_models_openers_bear_no_loss(play):
    episode = await play("Who is guided?", style="guided")
    assert episode.text.endswith(f"{GOLD};\n")
    assert (episode.learnt, episode.reward) == (" name FROM genres;\n", 1)


async def test_sql_r1_earns_its_four_part_reward_in_one_turn(play):
    episode = await play("Who answers at once?", "sql-r1")
    assert episode.learnt.removesuffix("<|im_end|>") == FENCED
    assert 6 < episode.reward < 7.5
    assert episode.score == 1


async def test_grounding_needs_no_sandbox(play, monkeypatch):
    monkeypatch.delenv("MARSQL_SERVICES__SANDBOX")
    episode = await play("Who names columns?", "grounding", table="genres")
    assert '["name"]' in episode.learnt
    assert episode.reward == 1


@pytest.mark.parametrize(("choices", "steps"), [({"steps": 7}, 7), ({"epochs": 2}, 4)])
async def test_openrlhf_counts_the_steps_that_were_asked(staged, bookshop_sandbox, choices, steps):
    problems = [await problem_of(bookshop_sandbox, f"Question {n}") for n in range(5)]
    flags = staged(problems, batch_size=4, **choices)
    assert prepare_datasets(get_strategy(flags), None)[2] == steps


def test_sft_learns_each_completion_whole_after_its_prompt_as_it_is(staged, scripted_model):
    demonstrations = [
        RenderedDemonstration(
            prompt="<|im_start|>user\n{a} é?<|im_end|>\n", completion="Yes<|im_end|>"
        ),
        RenderedDemonstration(
            prompt="The longest of all, which ends at a stop string:\n", completion=LOOK
        ),
    ]
    tokenizer = get_tokenizer(scripted_model, None)
    longest = len(tokenizer.encode(demonstrations[1].prompt + LOOK))
    flags = staged(
        demonstrations, "sft", batch_size=2, prompt_tokens=longest - 1, response_tokens=1
    )
    strategy = get_strategy(flags)
    rows = blending_datasets(flags.data.dataset, None, strategy, max_count=flags.data.max_samples)
    template = flags.data.input_template
    dataset = SFTDataset(rows, tokenizer, flags.data.max_len, strategy, template, num_processors=1)
    learnt = {
        tokenizer.decode(tokens[0]): tokenizer.decode(tokens[0, 1:][mask[0, :-1].bool()])
        for tokens, _, mask in (dataset[0], dataset[1])
    }
    assert learnt == {
        demonstrations[0].prompt + "Yes<|im_end|>": "Yes<|im_end|>",
        demonstrations[1].prompt + f"{LOOK} <|im_end|>": f"{LOOK} <|im_end|>",
    }


@pytest.mark.parametrize("held_out", [False, True])
@pytest.mark.parametrize("choices", [{}, {"tracker": "wandb", "resume": True, "steps": 3}])
@pytest.mark.parametrize(
    "kind", [("grpo", "generation"), ("grpo", "sql-r1"), ("grpo", "grounding"), ("sft", "fixer")]
)
def test_openrlhfs_parsers_take_every_command(kind, choices, held_out):
    plan = plan_of(*kind, **choices)
    flags = flags_of(command(plan, "name", held_out))
    trained = flags.actor if plan.objective == "grpo" else flags
    assert trained.adam.lr == plan.tuning.learning_rate
    assert flags.ckpt.load_enable == plan.resume
    assert bool(flags.eval.dataset) == held_out
    assert bool(flags.logger.wandb.key) != bool(flags.logger.tensorboard_dir)


def test_deepspeeds_launcher_hands_every_flag_to_openrlhf():
    words = command(plan_of("sft"), "name", held_out=True)
    launch = runner.parse_args(words[1:])
    assert (launch.module, launch.user_script) == (True, "openrlhf.cli.train_sft")
    assert launch.user_args == words[words.index(launch.user_script) + 1 :]


def test_the_parser_takes_the_overrides_that_the_manual_shows():
    extra = {
        "algo": {"dynamic_filtering_enable": True},
        "actor.eps_clip_low_high": [0.2, 0.28],
        "vllm.enforce_eager": False,
        "vllm.gpu_memory_utilization": "0.7",
    }
    flags = flags_of(command(plan_of(extra=extra, nodes=2), "name", held_out=False))
    assert flags.algo.dynamic_filtering_enable
    assert tuple(flags.algo.dynamic_filtering_range) == (0, 1), "the scores of wrong and right"
    assert flags.actor.eps_clip_low_high == [0.2, 0.28]
    assert (flags.vllm.enforce_eager, flags.vllm.gpu_memory_utilization) == (False, 0.7)
    assert flags.vllm.num_engines == 16


def test_the_parser_as_these_tests_run_it_refuses_an_abbreviation():
    with pytest.raises(SystemExit):
        flags_of(command(plan_of(extra={"rollout.temp": 1}), "name", held_out=False))
