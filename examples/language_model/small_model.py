"""A small language model as an agent, with a chat template that spends few tokens."""

from generation import Generator
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl.chat_template_utils import parse_response

import dialgym

ENV = "RestaurantsText-v0"
LONGEST_REPLY = 40
OPENING = '{"name": "'  # An untuned model is given the start of its call, and has one line.

# A tuned model needs neither the instruction nor the schemas. It writes `offer name: The Ivy`, and
# reads the caller's words alike whether they come as a user's message or, in TRL, as a tool's.
TEMPLATE = """
{%- macro plain(json) -%}
  {{ json.replace('":', ': ').replace(',"', '; ').replace('"', '').strip('{}')
         .replace('venue: {', '') }}
{%- endmacro -%}
{%- for message in messages
    if message.role != 'system' and not (message.tool_call_id and message.content == 'ok') -%}
  {%- if message.role == 'assistant' -%}
    <|im_start|>{% generation %}
    {%- for call in (message.tool_calls or [])[:1] -%}
      {%- set given = call.function.arguments -%}
      {%- set json = given if given is string else given | tojson(separators=(',', ':')) -%}
      {{ (call.function.name ~ ' ' ~ plain(json)) | trim }}
    {%- endfor -%}
    {{ message.content or '' }}<|im_end|>{% endgeneration %}
  {%- else -%}
    {{ '\\n' if not loop.first and loop.previtem.role != 'assistant' }}
    {{- plain(message.content) if message.content.startswith('{') else message.content }}
  {%- endif -%}
{%- endfor -%}
{{ '<|im_start|>' if add_generation_prompt }}"""
# How transformers reads such a call back.
RESPONSE = {
    "defaults": {"role": "assistant"},
    "start_anchor": "<|im_start|>",
    "fields": {
        "tool_calls": {
            "open_pattern": r"(?P<name>[a-z_]+)(?=[ <])",
            "close": "<|im_end|>",
            "repeats": True,
            "content": "kv-lines",
            "content_args": {"line_sep": ";"},
            "transform": {
                "type": "function",
                "function": {"name": "{name}", "arguments": "{content}"},
            },
        }
    },
}


def load(name):
    """Only the upper half of the layers learns, which takes half the time."""
    model = AutoModelForCausalLM.from_pretrained(
        name, dtype="bfloat16", attn_implementation="eager"
    )
    layers = model.requires_grad_(False).model.layers
    layers[len(layers) // 2 :].float().requires_grad_(True)
    return model, AutoTokenizer.from_pretrained(name)


def as_agent(model, tokenizer, temperature=0.0):
    """A tuned model as a batched function of messages and tools."""
    generate = Generator(model, {tokenizer.eos_token_id}, LONGEST_REPLY)

    def tuned_model(conversations, tools):
        prompts = tokenizer.apply_chat_template(conversations, add_generation_prompt=True).input_ids
        pairs = zip(prompts, generate(prompts, temperature), strict=True)
        return [parse_response(tokenizer, reply, prefix=prompt) for prompt, reply in pairs]

    return tuned_model


def as_untuned_agent(model, tokenizer):
    """With its own template, which drops tools and calls, so that they must go into the text."""
    line_ends = {token for token in range(len(tokenizer)) if "\n" in tokenizer.decode([token])}
    generate = Generator(model, {tokenizer.eos_token_id, *line_ends}, LONGEST_REPLY)

    def prompt(messages, tools):
        for tool in (tool["function"] for tool in tools):
            arguments = ", ".join(tool["parameters"]["properties"])
            messages[0]["content"] += f"\n{tool['name']}({arguments}): {tool['description']}"
        for message in messages:
            for call in (call["function"] for call in message.get("tool_calls", ())):
                message["content"] = f'{OPENING}{call["name"]}", "arguments": {call["arguments"]}}}'
        text = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
        return tokenizer(text + OPENING).input_ids

    def untuned_model(conversations, tools):
        replies = generate([prompt(messages, tools) for messages in conversations])
        return [OPENING + tokenizer.decode(reply, skip_special_tokens=True) for reply in replies]

    return untuned_model


def play(agent, callers, batched=True, **settings):
    parallel = 32 if batched else 1
    return dialgym.evaluate_text(
        agent, ENV, callers, parallel=parallel, batched=batched, timeout=3600, **settings
    )


def measure(label, agent, callers, out, **settings):
    """Print an agent's figures on the test split, and keep its report."""
    result = play(agent, callers, out=out, **settings)
    means = ", ".join(f"{name} {result.mean(name):.1f}" for name in ("score", "questions"))
    print(f"{label}: success {result.success:.0%}, {means}", flush=True)
    return result
