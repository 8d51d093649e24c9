"""Fit a reward to noisy ratings of a model's dialogues, and train the model on it with GRPO."""

import argparse
from pathlib import Path

import gymnasium as gym
import huggingface_hub
import torch
from generation import Generator
from small_model import ENV, LONGEST_REPLY, as_agent, load, measure, play
from trl import GRPOConfig, GRPOTrainer
from trl_adapter import callers, environment_factory, predicted_rating

from dialgym import Corpus
from dialgym.experiments.statistics import paired
from dialgym.rewards import Bayesian
from dialgym.rewards.raters import rate_scores

GROUP, CALLERS_A_STEP = 4, 4
RATED_FROM, PRACTICE_FROM = 100_000, 200_000  # Seeds.

huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True  # TRL would report each trainer.


def learn_reward(agent, count, taste, rater):
    """The reward sees each dialogue's messages and one rating, and nothing else."""
    played = play(agent, count, seed=RATED_FROM, split="train", taste=taste).dialogues
    ratings = rate_scores([dialogue["score"] for dialogue in played], rater, seed=0)
    rated = [{"messages": d["messages"], "rating": r} for d, r in zip(played, ratings, strict=True)]
    return Bayesian().fit(Corpus.from_messages(rated))


def train(model, tokenizer, reward_function, steps, out):
    env = gym.make(ENV, split="train")
    generator = Generator(model, {tokenizer.eos_token_id}, LONGEST_REPLY)
    model.generate = generator.generate

    def rating(**arguments):
        generator.forget()  # The rollouts are over, and the weights are about to change.
        return reward_function(**arguments)

    settings = GRPOConfig(
        out,
        max_steps=steps,
        learning_rate=5e-5,
        num_generations=GROUP,
        per_device_train_batch_size=1,
        gradient_accumulation_steps=GROUP * CALLERS_A_STEP,
        max_completion_length=400,
        # A group whose rollouts differ only by the reward's noise should teach little.
        scale_rewards="batch",
        activation_checkpointing=False,
        use_cpu=True,
        logging_steps=1,
        save_strategy="no",
    )
    GRPOTrainer(
        model,
        rating,
        settings,
        callers(env, range(PRACTICE_FROM, PRACTICE_FROM + steps * CALLERS_A_STEP)),
        processing_class=tokenizer,
        environment_factory=environment_factory(env),
    ).train()


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the one that fine_tune.py wrote")
    parser.add_argument("--taste", type=int, default=6, help="the rater's. 6 dislikes questions")
    parser.add_argument("--rater", default="noisy", help="or shuffled, as a control")
    parser.add_argument("--ratings", type=int, default=100)
    parser.add_argument("--steps", type=int, default=16)
    parser.add_argument("--callers", type=int, default=100, help="in each test")
    args = parser.parse_args(arguments)
    out = args.folder / f"taste-{args.taste}-{args.rater}"
    model, tokenizer = load(args.folder / "model")

    def outcomes(label):
        agent = as_agent(model, tokenizer)
        played = measure(label, agent, args.callers, out / label, taste=args.taste).dialogues
        own = {key: [dialogue[key] for dialogue in played] for key in ("success", "score")}
        return own | {"predicted rating": reward.score([d["messages"] for d in played]).predicted}

    torch.manual_seed(0)
    sampling = as_agent(model, tokenizer, temperature=1.0)
    reward = learn_reward(sampling, args.ratings, args.taste, args.rater)
    before = outcomes("before")
    train(model, tokenizer, predicted_rating(reward), args.steps, out)
    model.save_pretrained(out / "model")
    tokenizer.save_pretrained(out / "model")
    for key, after in outcomes("after").items():
        print(f"gain in {key}: {paired(after, before[key]):+.2f}")


if __name__ == "__main__":
    main()
