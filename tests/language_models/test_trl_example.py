"""The quick form of examples/language_model, on a tiny random model."""

import json
from importlib import import_module
from pathlib import Path

import gymnasium as gym
import pytest

from dialgym.envs.text import converse

pytestmark = pytest.mark.filterwarnings("ignore:You are using `environment_factory`")
torch, transformers, trl = map(pytest.importorskip, ("torch", "transformers", "trl"))

ENV = "RestaurantsText-v0"
EXAMPLE = Path(__file__).parents[2] / "examples" / "language_model"


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE)
    return import_module


@pytest.fixture(scope="module")
def tiny(tmp_path_factory, teacher):
    """The folder of a random Llama with a small vocabulary."""
    from tokenizers import ByteLevelBPETokenizer

    folder, env, words = tmp_path_factory.mktemp("tiny"), gym.make(ENV), ByteLevelBPETokenizer()
    texts = [str(converse(env, teacher, seed)["messages"]) for seed in range(20)]
    special = {"eos_token": "<|im_end|>", "pad_token": "<|im_end|>", "bos_token": "<|im_start|>"}
    words.train_from_iterator(texts, 600, special_tokens=["<|im_end|>", "<|im_start|>"])
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words._tokenizer, **special)
    tokenizer.chat_template = "{{ messages | map(attribute='content') | join }}"
    tokenizer.save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.3}
    config = transformers.LlamaConfig(
        vocab_size=600, eos_token_id=0, pad_token_id=0, **sizes, **heads
    )
    transformers.LlamaForCausalLM(config).save_pretrained(folder)
    return folder


def test_cached_generation_is_transformers_own(example, tiny):
    model = transformers.AutoModelForCausalLM.from_pretrained(tiny)
    generate = example("generation").Generator(model, stops={0}, most=6)
    prompts = [[5, 6, 7], [5, 6, 9, 9, 30, 41], [8]]
    for _ in range(3):
        replies = generate(prompts)
        for prompt, reply in zip(prompts, replies, strict=True):
            tokens = torch.tensor([prompt])
            plain = model.generate(tokens, attention_mask=tokens >= 0, max_new_tokens=6)
            assert prompt + reply == plain[0].tolist()
        prompts = [p + r[:4] + [11, 12] for p, r in zip(prompts, replies, strict=True)][::-1]
        prompts[0] = prompts[0][:2]


@pytest.mark.parametrize("domain", [None, "laptops"])
def test_trl_reads_the_envs_own_tools_from_the_methods(domain, example):
    env = gym.make(ENV, domain=domain)
    dialogue = example("trl_adapter").environment_factory(env)()
    for tool in env.reset(seed=0)[1]["tools"]:
        own = tool["function"]
        read = transformers.utils.get_json_schema(getattr(dialogue, own["name"]))["function"]
        assert read["description"] == own["description"]
        assert read["parameters"].get("required") == own["parameters"].get("required")
        for name, details in own["parameters"]["properties"].items():
            assert (
                details.items() <= read["parameters"]["properties"][name.replace(" ", "_")].items()
            )


def test_a_rollout_in_trl_is_the_envs_dialogue(example, tiny, teacher, tmp_path):
    """The model's tokens are scripted: the teacher's, or for the last rollout none at all."""
    adapter, small, env = example("trl_adapter"), example("small_model"), gym.make(ENV)
    example("grpo")  # It turns telemetry off.
    model, tokenizer = small.load(tiny)
    tokenizer.chat_template, tokenizer.response_template = small.TEMPLATE, small.RESPONSE
    taught = converse(env, teacher, 3)
    script = tokenizer.apply_chat_template(
        taught["messages"] + example("fine_tune").ENDING
    ).input_ids
    seen = {}

    def generate(input_ids, **_):
        start = input_ids.shape[1]
        replies = torch.tensor([script[start : script.index(0, start) + 1]] * len(input_ids))
        replies[1:] = 0
        return torch.cat([input_ids, replies], 1)

    def reward(completion_ids, **arguments):
        seen.update(paid=adapter.paid(**arguments), tokens=completion_ids[0])
        seen.update(messages=arguments["environments"][0].info["messages"])
        return seen["paid"]

    model.generate, before = generate, model.model.layers[1].mlp.up_proj.weight.clone()
    sizes = {"num_generations": 2, "per_device_train_batch_size": 2, "max_completion_length": 2000}
    trl.GRPOTrainer(
        model,
        reward,
        trl.GRPOConfig(tmp_path, max_steps=1, use_cpu=True, save_strategy="no", **sizes),
        adapter.callers(env, [3]),
        processing_class=tokenizer,
        environment_factory=adapter.environment_factory(env),
    ).train()
    assert seen["messages"] == taught["messages"]
    assert seen["tokens"] == script[script.index(1) + 1 :]
    assert seen["paid"] == [taught["reward"], converse(env, lambda *_: "", 3)["reward"]]
    assert not torch.equal(before, model.model.layers[1].mlp.up_proj.weight)


def test_both_scripts_run_through(example, tiny, tmp_path, monkeypatch, capsys):
    fine_tune, grpo = example("fine_tune"), example("grpo")
    monkeypatch.setattr(example("small_model"), "LONGEST_REPLY", 2)
    monkeypatch.setattr(grpo, "LONGEST_REPLY", 2)
    # A model that never succeeds gets the same score each time, from which nothing can be learnt.
    monkeypatch.setattr(grpo, "rate_scores", lambda scores, *_, **__: range(len(scores)))
    fine_tune.main([*map(str, [tmp_path, "--model", tiny, "--transcripts", 12, "--callers", 2])])
    grpo.main([*map(str, [tmp_path, "--ratings", 15, "--steps", 1, "--callers", 2])])
    printed = capsys.readouterr().out
    assert "do nothing: success 0%" in printed
    assert "teacher: success 100%" in printed
    assert "gain in predicted rating" in printed
    files = [folder / "model.safetensors" for folder in (tiny, tmp_path / "model")]
    assert files[0].read_bytes() != files[1].read_bytes()
    tested = (tmp_path / "taste-6-noisy/after/transcripts.jsonl").read_text().splitlines()
    assert [json.loads(line)["caller"] for line in tested] == [0, 1]
