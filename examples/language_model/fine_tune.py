"""Fine-tune a small language model on a teacher's transcripts, and test it before and after."""

import argparse
import math
from pathlib import Path

import gymnasium as gym
import torch
from small_model import ENV, RESPONSE, TEMPLATE, as_agent, as_untuned_agent, load, measure
from tqdm import tqdm
from transformers import get_linear_schedule_with_warmup
from trl_adapter import OVER

from dialgym.agents import TextAgent
from dialgym.envs.text import converse

BATCH, LEARNING_RATE = 4, 5e-4
FIRST_SEED = 1000
# A rollout in TRL goes on until the model calls no tool, so it must learn when to stop.
ENDING = [{"role": "user", "content": OVER}, {"role": "assistant", "content": ""}]


def fine_tune(model, tokenizer, chats):
    """One pass over the chats, with the loss on the agent's own tokens."""
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimiser = torch.optim.AdamW(weights, LEARNING_RATE, (0.9, 0.98), fused=True)
    starts = range(0, len(chats), BATCH)
    schedule = get_linear_schedule_with_warmup(optimiser, len(starts) // 20, len(starts))
    for start in (bar := tqdm(starts, "Tuning", mininterval=10)):
        batch = tokenizer.apply_chat_template(
            chats[start : start + BATCH], return_assistant_tokens_mask=True
        )
        count, total = sum(map(sum, batch.assistant_masks)), 0.0
        for tokens, own in zip(batch.input_ids, batch.assistant_masks, strict=True):  # No padding.
            tokens, own = torch.tensor(tokens), torch.tensor(own).nonzero()[:, 0]
            with torch.autocast("cpu", torch.bfloat16):
                logits = model(tokens[None], logits_to_keep=own - 1, use_cache=False).logits[0]
                loss = torch.nn.functional.cross_entropy(logits, tokens[own], reduction="sum")
            (loss / count).backward()
            total += loss.item() / count
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
        bar.set_postfix(loss=total, refresh=False)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a folder for the model and the reports")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--transcripts", type=int, default=1600, help="the teacher's dialogues")
    parser.add_argument("--callers", type=int, default=100, help="in each test")
    args = parser.parse_args(arguments)

    teacher, (model, tokenizer) = TextAgent(), load(args.model)
    measure(
        "do nothing", lambda messages, tools: "", args.callers, args.out / "nothing", batched=False
    )
    measure("teacher", teacher, args.callers, args.out / "teacher", batched=False)
    # Its dialogues run to the limit of turns and take far longer, so they are fewer and shorter.
    untuned, fewer = as_untuned_agent(model, tokenizer), math.ceil(args.callers / 10)
    measure("untuned", untuned, fewer, args.out / "untuned", max_turns=10)

    env = gym.make(ENV, split="train")
    dialogues = [converse(env, teacher, FIRST_SEED + n) for n in range(args.transcripts)]
    tokenizer.chat_template, tokenizer.response_template = TEMPLATE, RESPONSE
    fine_tune(model, tokenizer, [d["messages"] + ENDING for d in dialogues if d["success"]])
    model.save_pretrained(args.out / "model")
    tokenizer.save_pretrained(args.out / "model")
    measure("fine-tuned", as_agent(model, tokenizer), args.callers, args.out / "fine-tuned")


if __name__ == "__main__":
    main()
