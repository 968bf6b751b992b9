"""Runs three Inspect tasks, and prints each epoch's answer and the metrics that Inspect computed.

Usage: tasks.py MODEL GRADER CONNECTIONS
"""

import sys
from pathlib import Path

from inspect_ai import Task, eval
from inspect_ai.dataset import Dataset, Sample, json_dataset
from inspect_ai.model import ChatMessage, ChatMessageAssistant, ChatMessageTool, ChatMessageUser
from inspect_ai.scorer import includes, model_graded_qa
from inspect_ai.solver import generate, use_tools
from inspect_ai.tool import Tool, ToolCall, tool

CAPITALS = {"Peru": "Lima", "Kenya": "Nairobi", "Malawi": "Lilongwe", "Bhutan": "Thimphu", "Turkey": "Ankara"}


@tool
def atlas() -> Tool:
    async def execute(country: str) -> str:
        """Look up a capital.

        Args:
            country: The country's name.
        """
        return CAPITALS.get(country, "unknown")

    return execute


def questions(limit: int) -> Dataset:
    return json_dataset(str(Path(__file__).with_name("questions.jsonl")))[-limit:]


def with_examples(country: str) -> Sample:
    """A small model uses a tool only after it has seen that done."""
    messages: list[ChatMessage] = []
    for example in ("Peru", "Kenya"):
        messages += [
            ChatMessageUser(content=f"Look up {example}."),
            ChatMessageAssistant(content="", tool_calls=[ToolCall(example, "atlas", {"country": example})]),
            ChatMessageTool(content=CAPITALS[example], tool_call_id=example, function="atlas"),
            ChatMessageAssistant(content=f"It is {CAPITALS[example]}."),
        ]
    return Sample([*messages, ChatMessageUser(content=f"Look up {country}.")], target=CAPITALS[country], id=country)


def main(model: str, grader: str, connections: int) -> None:
    grade = model_graded_qa(
        model=f"openai-api/openai/{grader}",
        instructions="Answer Yes or No.",
        grade_pattern=r"(?i)\b(yes|no)\b",
    )
    tasks = [
        Task(name="epochs", dataset=questions(2), scorer=includes(), epochs=8),
        Task(name="graded", dataset=questions(6), scorer=grade),
        Task(
            name="agent",
            dataset=[with_examples(country) for country in ("Malawi", "Bhutan", "Turkey")],
            solver=[use_tools(atlas()), generate()],
            scorer=includes(),
            message_limit=14,
            epochs=2,
        ),
    ]
    logs = eval(tasks, model=f"openai-api/openai/{model}", max_connections=connections, max_tokens=32, temperature=0.7, display="none")
    for log in logs:
        if log.results is None or log.samples is None:
            sys.exit(f"{log.eval.task}: {log.error}")
        for sample in log.samples:
            used = sum(isinstance(message, ChatMessageTool) for message in sample.messages)
            print(log.eval.task, sample.id, sample.epoch, used, repr(sample.output.completion))
        for score in log.results.scores:
            print(f"inspect,{log.eval.task},{score.metrics['accuracy'].value:.9f},{score.metrics['stderr'].value:.9f}")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
