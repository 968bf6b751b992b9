"""The programs of the benchmark of model calls. Each prints a digest of its answers, and to standard error its median call in seconds.

Usage: calls.py talk CONVERSATIONS TURNS THREADS | calls.py ask CALLS [CASSETTE MODE]
"""

import hashlib
import http.client
import json
import os
import random
import statistics
import sys
import time
import urllib.parse
from concurrent.futures import ThreadPoolExecutor

seconds: list[float] = []


def converse(seed: int, turns: int) -> str:
    """Each turn adds 2 KB that do not compress, and so does its answer. The connection is kept alive where the server allows."""
    noise = random.Random(seed)
    server = http.client.HTTPConnection(urllib.parse.urlsplit(os.environ["OPENAI_BASE_URL"]).netloc)
    messages: list[dict[str, str]] = []
    for _ in range(turns):
        messages.append({"role": "user", "content": "".join(noise.choices([chr(c) for c in range(35, 127) if c != 92], k=2048))})
        body = json.dumps({"model": "stand-in", "messages": messages}).encode()
        start = time.perf_counter()
        server.request("POST", "/v1/chat/completions", body, {"Content-Type": "application/json"})
        reply = server.getresponse().read()
        seconds.append(time.perf_counter() - start)
        messages.append(json.loads(reply)["choices"][0]["message"])
    return messages[-1]["content"]


def ask(calls: int) -> list[str]:
    import openai

    client = openai.OpenAI()
    answers = []
    for i in range(calls):
        start = time.perf_counter()
        reply = client.chat.completions.create(model="stand-in", messages=[{"role": "user", "content": f"What is {i} squared?"}])
        seconds.append(time.perf_counter() - start)
        answers.append(reply.choices[0].message.content or "")
    return answers


def run(arguments: list[str]) -> list[str]:
    match arguments:
        case ["talk", conversations, turns, threads]:
            with ThreadPoolExecutor(int(threads)) as pool:
                return list(pool.map(lambda seed: converse(seed, int(turns)), range(int(conversations))))
        case ["ask", calls]:
            return ask(int(calls))
        case ["ask", calls, cassette, mode]:
            import vcr

            with vcr.use_cassette(cassette, record_mode=mode):
                return ask(int(calls))
    sys.exit(__doc__)


if __name__ == "__main__":
    print(hashlib.sha256("".join(run(sys.argv[1:])).encode()).hexdigest())
    print(statistics.median(seconds), file=sys.stderr)
