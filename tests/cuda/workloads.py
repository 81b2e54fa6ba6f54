"""Ordinary PyTorch programs, which know nothing of remgpu. Usage: workloads.py NAME [NUMBER]

Each prints its result as one line of JSON, with whether its process has touched NVIDIA's driver.
"""

import contextlib
import ctypes
import json
import os
import sys
import threading
import time
from pathlib import Path

import torch
from torch import nn


def bits(tensor):
    """Tells two tensors apart if any element differs."""
    values = torch.view_as_real(tensor) if tensor.is_complex() else tensor
    values = values.detach().double().flatten().cpu()
    return (values @ torch.linspace(1, 2, len(values), dtype=torch.float64)).item().hex()


def gpt2(**changes):
    from transformers import GPT2Config, GPT2LMHeadModel

    return GPT2LMHeadModel(GPT2Config(**changes)).cuda()


def train_gpt2(model, steps, shape=(4, 256), autocast=False):
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)
    losses = []
    for _ in range(steps):
        tokens = torch.randint(0, 2000, shape).cuda()
        with torch.autocast("cuda", torch.bfloat16, enabled=autocast):
            loss = model(tokens, labels=tokens).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
        del loss
    return losses


def deterministic():
    os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
    torch.use_deterministic_algorithms(True)


def first_sum():
    return [torch.ones(4, device="cuda").sum().item(), torch.cuda.get_device_name()]


def gpt2_deterministic(steps=100):
    deterministic()
    return [loss.hex() for loss in train_gpt2(gpt2(), steps)]


def gpt2_bfloat16():
    return train_gpt2(gpt2(), 12, autocast=True)


def gpt2_compiled():
    deterministic()
    return train_gpt2(torch.compile(gpt2(n_layer=2)), 6)


def generate():
    prompt = torch.randint(0, 50257, (2, 16)).cuda()
    model = gpt2(initializer_range=0.1).eval()
    return model.generate(prompt, max_new_tokens=32, do_sample=False, pad_token_id=0).tolist()


def resnet50():
    import torchvision

    torch.backends.cudnn.deterministic = True
    model = torchvision.models.resnet50().cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.002, momentum=0.9)
    images = torch.randn(32, 3, 224, 224).cuda()
    labels = torch.randint(0, 1000, (32,)).cuda()
    losses = []
    for _ in range(8):
        with torch.autocast("cuda", torch.bfloat16):
            loss = nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
    return losses


def layers():
    from torch.nn.attention import SDPBackend, sdpa_kernel

    torch.backends.cudnn.deterministic = True
    found = {}
    for name, layer, shape in [
        ("batch norm", nn.BatchNorm2d(8), (4, 8, 9, 9)),
        ("convolution", nn.ConvTranspose3d(4, 6, 3, groups=2), (2, 4, 5, 6, 7)),
        ("lstm", nn.LSTM(8, 16, 2, dropout=0.5, bidirectional=True), (5, 3, 8)),
        ("gru", nn.GRU(8, 16).double(), (5, 3, 8)),
    ]:
        x = torch.randn(shape, dtype=layer.state_dict().popitem(False)[1].dtype).cuda()
        y = layer.cuda()(x.requires_grad_())
        y = y[0] if isinstance(y, tuple) else y
        y.square().sum().backward()
        found[name] = [bits(y), bits(x.grad)]
    q = torch.randn(2, 4, 128, 64, dtype=torch.bfloat16, device="cuda", requires_grad=True)
    for backend in (SDPBackend.CUDNN_ATTENTION, SDPBackend.FLASH_ATTENTION):
        with sdpa_kernel(backend):
            y = nn.functional.scaled_dot_product_attention(q, q, q, is_causal=True, scale=0.3)
        (gradient,) = torch.autograd.grad(y.float().square().sum(), q)
        found[backend.name] = [bits(y), round(gradient.float().norm().item(), -1)]
    torch.backends.cudnn.benchmark = True
    ones = torch.ones(2, 16, 20, 20, device="cuda")
    found["benchmarked"] = nn.functional.conv2d(ones, ones[:, :, :3, :3]).mean().round().item()
    return found


def libraries():
    a = torch.randn(40, 40, dtype=torch.float64).cuda()
    positive = a @ a.T + 40 * torch.eye(40, device="cuda")
    sparse = (a * (a > 1)).to_sparse_csr()
    return {
        "fft": bits(torch.fft.rfft2(a)),
        "cholesky": bits(torch.linalg.cholesky(positive)),
        "solve": bits(torch.linalg.solve(a, positive)),
        "qr": bits(torch.linalg.qr(a).R),
        "svd": bits(torch.linalg.svdvals(a)),
        "eigh": bits(torch.linalg.eigvalsh(positive)),
        "inverses": bits(torch.linalg.inv(a.view(100, 4, 4))),
        "sparse by dense": round((sparse @ a).norm().item(), 8),
        "sparse by sparse": round((sparse @ sparse).to_dense().norm().item(), 8),
        "compiled at run time": bits(torch.special.i1(a)),
        "sorted": bits(a.flatten().sort().values.cumsum(0)[(a > 0).flatten()]),
    }


def loading():
    data = torch.utils.data.TensorDataset(torch.arange(64 * 50_000.0).view(64, -1))
    total = torch.zeros((), device="cuda", dtype=torch.float64)
    loader = torch.utils.data.DataLoader(
        data, 8, num_workers=2, pin_memory=True, multiprocessing_context="fork"
    )
    for (batch,) in loader:
        assert batch.is_pinned()
        total += batch.cuda(non_blocking=True).double().sum()

    sums = [None] * 4

    def work(index):
        with torch.cuda.stream(torch.cuda.Stream()):
            x = torch.full((256, 256), index / 256, device="cuda")
            for _ in range(50):
                y = (x @ x).sum().to("cpu", non_blocking=True)
                torch.cuda.current_stream().synchronize()
            sums[index] = y.item()

    threads = [threading.Thread(target=work, args=[index]) for index in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    large = torch.arange(20_000_000, dtype=torch.int32)
    return [total.item(), sums, torch.equal(large.cuda().flip(0).cpu(), large.flip(0))]


def graphs():
    model = nn.Sequential(nn.Conv2d(3, 8, 3), nn.Flatten(), nn.Linear(288, 4), nn.Dropout()).cuda()
    x = torch.randn(2, 3, 8, 8).cuda()
    graph = torch.cuda.CUDAGraph()
    with torch.no_grad():
        model(x)
        with torch.cuda.graph(graph):
            y = model(x)
    found = []
    for _ in range(3):
        x += 1
        graph.replay()
        found.append(bits(y))
    compiled = torch.compile(lambda x: (x.sin() @ x.mT).relu() + 1, mode="reduce-overhead")
    return found + [bits(compiled(x + step)) for step in range(4)]


def triton_kernel():
    import triton
    import triton.language as tl
    from triton.tools.tensor_descriptor import TensorDescriptor

    @triton.jit
    def cube(source, target, size: tl.constexpr):
        block = source.load([tl.program_id(0) * size, 0])
        offsets = (tl.program_id(0) * size + tl.arange(0, size))[:, None] * size
        tl.store(target + offsets + tl.arange(0, size), block * block * block)

    x = torch.randn(128, 32).cuda()
    y = torch.empty_like(x)
    cube[(4,)](TensorDescriptor.from_tensor(x, [32, 32]), y, 32)
    return bits(y)


def numba_kernel():
    import numpy

    # Numba's CUDA target still names this, which NumPy 2.5 has dropped.
    numpy.row_stack = getattr(numpy, "row_stack", lambda rows: numpy.vstack(rows))
    from numba import cuda

    @cuda.jit
    def square(values):
        values[cuda.grid(1)] **= 2

    values = cuda.to_device(numpy.arange(256.0))
    square[2, 128](values)
    return values.copy_to_host().sum()


def extension():
    from torch.utils.cpp_extension import load_inline

    os.environ["TORCH_CUDA_ARCH_LIST"] = "{}.{}".format(*torch.cuda.get_device_capability())
    source = """
        __global__ void negate(float* x) { x[threadIdx.x] = -x[threadIdx.x]; }
        extern "C" void run(float* x) { negate<<<1, 8>>>(x); }
    """
    options = {"is_python_module": False, "no_implicit_headers": True, "with_cuda": True}
    library = ctypes.CDLL(load_inline(f"negate{os.getpid()}", "", source, **options))
    x = torch.arange(8.0).cuda()
    library.run(ctypes.c_void_p(x.data_ptr()))
    return x.tolist()


def fill_the_quota():
    total = torch.cuda.mem_get_info()[1]
    blocks = []
    for size in (256 << 20, 2 << 20):
        with contextlib.suppress(torch.OutOfMemoryError):
            while True:
                blocks.append(torch.empty(size, dtype=torch.uint8, device="cuda"))
    free = torch.cuda.mem_get_info()[0]
    # What is freed stays in PyTorch's cache, so the quota is still full.
    del blocks[0]
    del blocks[-8:]
    zeros = not blocks[0].any().item()
    x = torch.ones(8, 16, 32, 32, device="cuda")
    sums = []
    # Long enough for the server to have measured the worker after the libraries have loaded.
    for _ in range(3):
        y = nn.functional.conv2d(x, x[:, :, :3, :3])
        sums.append((y.flatten(1) @ y.flatten(1).T).mean().item())
        time.sleep(1)
    return {"total": total, "free": free, "zeros": zeros, "sums": sums}


def overreach():
    try:
        torch.empty(torch.cuda.mem_get_info()[1], dtype=torch.uint8, device="cuda")
    except torch.OutOfMemoryError as error:
        return type(error).__name__


def watch():
    import pynvml

    held = torch.empty(1 << 30, dtype=torch.uint8, device="cuda")
    pynvml.nvmlInit()
    card = pynvml.nvmlDeviceGetHandleByIndex(0)
    memory = pynvml.nvmlDeviceGetMemoryInfo(card)
    processes = pynvml.nvmlDeviceGetComputeRunningProcesses(card)
    return {
        "name": pynvml.nvmlDeviceGetName(card) == torch.cuda.get_device_name(),
        "memory": [memory.total, memory.used > len(held)],
        "processes": [process.pid == os.getpid() for process in processes],
        "temperature": 0 < torch.cuda.temperature() < 120,
    }


def two_devices():
    x = torch.arange(5_000_000.0, device="cuda:0")
    y = x.to("cuda:1") * 2
    weights = [torch.ones(3, 3, device=f"cuda:{index}") for index in (0, 1)]
    products = [nn.functional.linear(w, w, w[0]).sum().item() for w in weights]
    return [torch.cuda.device_count(), torch.equal(y.to("cuda:0"), x + x), products]


def fail_an_assertion():
    try:
        torch.ones(3, device="cuda")[torch.tensor([5], device="cuda")].item()
    except RuntimeError as error:
        return str(error).splitlines()[0]


def repeat_training(seconds):
    """Whether each of many short trainings from one seed gives the same losses, and those."""
    deterministic()
    model = gpt2(n_layer=4)
    start = {name: value.clone() for name, value in model.state_dict().items()}
    outcomes = []
    end = time.monotonic() + seconds
    while not outcomes or time.monotonic() < end:
        torch.manual_seed(1)
        model.load_state_dict(start)
        outcomes.append(train_gpt2(model, 10))
    return {"rounds": len(outcomes), "losses": sorted(set(map(tuple, outcomes)))}


def spin():
    x = torch.ones(4096, 4096, device="cuda")
    try:
        print("spinning", flush=True)
        while True:
            (x @ x).sum().item()
    except KeyboardInterrupt:
        return "interrupted"


def touches_the_driver():
    files = [str(link.resolve()) for link in Path("/proc/self/fd").iterdir()]
    maps = Path("/proc/self/maps").read_text()
    mapped = any(name in maps for name in ("/libcuda.so", "/libnvidia-ml.so", "/dev/nvidia"))
    return mapped or any(name.startswith("/dev/nvidia") for name in files)


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_num_threads(2)
    result = globals()[sys.argv[1]](*map(int, sys.argv[2:]))
    print(json.dumps({"result": result, "touches_the_driver": touches_the_driver()}))
