"""Asks through the official OpenAI and Anthropic SDKs; see main.go."""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from anthropic import Anthropic
from openai import OpenAI

prompt = " ".join(sys.argv[1:])
first, second = OpenAI(), Anthropic()


def openai_whole() -> str:
    reply = first.chat.completions.create(model="m", messages=[{"role": "user", "content": prompt}])
    return reply.choices[0].message.content or ""


def openai_stream() -> str:
    stream = first.chat.completions.create(model="m", messages=[{"role": "user", "content": prompt}], stream=True)
    return "".join(chunk.choices[0].delta.content or "" for chunk in stream)


def anthropic_whole() -> str:
    reply = second.messages.create(model="m", max_tokens=64, messages=[{"role": "user", "content": prompt}])
    return "".join(block.text for block in reply.content if block.type == "text")


def anthropic_stream() -> str:
    with second.messages.stream(model="m", max_tokens=64, messages=[{"role": "user", "content": prompt}]) as stream:
        return "".join(stream.text_stream)


def repeat(name: str, ask: Callable[[], str]) -> None:
    """Asks twice in turn and then four times at once."""
    answers = [ask(), ask()]
    with ThreadPoolExecutor(4) as pool:
        answers += sorted(pool.map(lambda _: ask(), range(4)))
    for answer in answers:
        print(f"{name}: {answer}")


repeat("openai", openai_whole)
repeat("openai stream", openai_stream)
repeat("anthropic", anthropic_whole)
repeat("anthropic stream", anthropic_stream)
