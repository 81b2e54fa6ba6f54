"""The programs behind the `torch/*` rows. They know nothing of remgpu.

Started with a program's name, this measures once for each line on its standard input, and prints
the figure. So a direct run and a remote one can take turns, each with its model warm.
"""

import json
import math
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import torch

Measure = Callable[[], float]
TOKENS = 32
LAUNCHES = 2000
UPLOAD_BYTES = 256 << 20


def check(condition: bool, what: str) -> None:
    if not condition:
        raise SystemExit(f"wrong result: {what}")


def median_seconds(runs: int, work: Callable[[], object]) -> float:
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def stepper(loss_of: Callable[[], Any], optimizer: Any) -> Callable[[], None]:
    def step() -> None:
        with torch.autocast("cuda", torch.bfloat16):
            loss = loss_of()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        check(math.isfinite(loss.item()), "a loss")

    return step


def resnet50_step() -> Callable[[], None]:
    import torchvision

    model = torchvision.models.resnet50().cuda()
    images = torch.randn(64, 3, 224, 224).cuda()
    labels = torch.randint(0, 1000, (64,)).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001, momentum=0.9)
    return stepper(lambda: torch.nn.functional.cross_entropy(model(images), labels), optimizer)


def resnet50() -> Measure:
    step = resnet50_step()
    return lambda: median_seconds(11, step) * 1e3


def resnet50_first_step() -> Measure:
    step = resnet50_step()
    torch.cuda.synchronize()
    return lambda: median_seconds(1, step) * 1e3


def gpt2() -> Any:
    import transformers

    return transformers.GPT2LMHeadModel(transformers.GPT2Config()).cuda()


def gpt2_train() -> Measure:
    model = gpt2()
    tokens = torch.randint(0, 50257, (8, 512)).cuda()
    step = stepper(lambda: model(tokens, labels=tokens).loss, torch.optim.AdamW(model.parameters()))
    return lambda: median_seconds(11, step) * 1e3


def gpt2_token() -> Measure:
    model = gpt2().eval()
    prompt = torch.randint(0, 50257, (1, 16)).cuda()

    def generate() -> None:
        lengths = {"min_new_tokens": TOKENS, "max_new_tokens": TOKENS}
        tokens = model.generate(prompt, do_sample=False, pad_token_id=0, **lengths)
        check(tokens.shape == (1, 16 + TOKENS), "the number of tokens")

    return lambda: median_seconds(3, generate) * 1e3 / TOKENS


def gpt2_graph() -> Measure:
    """Greedy decoding with a cache of fixed size. A token is one replay, and is then read."""
    body = gpt2().eval().requires_grad_(False).transformer
    caches = torch.zeros(len(body.h), 2, 1, 12, TOKENS, 64, device="cuda")
    token = torch.zeros(1, dtype=torch.long, device="cuda")
    position = torch.zeros_like(token)
    places = torch.arange(TOKENS, device="cuda").view(1, 1, 1, -1)

    def decode() -> None:
        x = body.wte(token) + body.wpe(position)
        for block, cache in zip(body.h, caches, strict=True):
            projected = block.attn.c_attn(block.ln_1(x)).view(3, 1, 12, 1, 64)
            cache.index_copy_(3, position, projected[1:])
            attend = torch.nn.functional.scaled_dot_product_attention
            attended = attend(projected[0], cache[0], cache[1], places <= position)
            x = x + block.attn.c_proj(attended.reshape(1, -1))
            x = x + block.mlp(block.ln_2(x))
        token.copy_((body.ln_f(x) @ body.wte.weight.T).argmax(-1))
        position.add_(1)

    def sentence(step: Callable[[], None]) -> list[int]:
        token.zero_()
        position.zero_()
        tokens = []
        for _ in range(TOKENS):
            step()
            tokens.append(int(token.item()))
        return tokens

    eager = sentence(decode)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        decode()

    def replay() -> None:
        check(sentence(graph.replay) == eager, "the graph's tokens")

    return lambda: median_seconds(9, replay) * 1e3 / TOKENS


def item() -> Measure:
    x = torch.ones(1024, device="cuda")
    return lambda: median_seconds(2001, lambda: check(x.sum().item() == 1024, "a sum")) * 1e6


def launch() -> Measure:
    x = torch.zeros(1024, device="cuda")

    def add() -> None:
        x.zero_()
        for _ in range(LAUNCHES):
            x.add_(1)
        check(x[0].item() == LAUNCHES, "a count")

    return lambda: median_seconds(11, add) * 1e6 / LAUNCHES


def upload() -> Measure:
    sent = torch.randint(0, 256, (UPLOAD_BYTES,), dtype=torch.uint8)
    on_device = torch.empty_like(sent, device="cuda")

    def copy() -> None:
        on_device.copy_(sent)
        torch.cuda.synchronize()

    def measure() -> float:
        on_device.zero_()
        seconds = median_seconds(5, copy)
        check(torch.equal(on_device[::4099].cpu(), sent[::4099]), "the uploaded bytes")
        return UPLOAD_BYTES / seconds / 1e9

    return measure


def first_result() -> Measure:
    def work() -> None:
        check(torch.ones(4, device="cuda").sum().item() == 4, "a first sum")

    return lambda: median_seconds(1, work) * 1e3


def main() -> None:
    torch.manual_seed(0)
    measure = globals()[sys.argv[1]]()
    print(json.dumps("ready"), flush=True)
    for _ in sys.stdin:
        print(json.dumps(measure()), flush=True)


if __name__ == "__main__":
    main()
