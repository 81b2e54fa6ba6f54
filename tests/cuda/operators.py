"""Runs a part of PyTorch's operator database on the GPU, and saves what each operator gives.

Usage: operators.py PART PARTS FILE. It knows nothing of remgpu.
"""

import sys
import warnings

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves

SAMPLES = 5


def on_host(values):
    leaves = [leaf for leaf in tree_leaves(values) if not isinstance(leaf, torch.dtype)]
    return [leaf.detach().cpu() if torch.is_tensor(leaf) else leaf for leaf in leaves]


def outputs_and_gradients(operator, sample, wants_gradients):
    torch.manual_seed(0)
    outputs = operator(sample.input, *sample.args, **sample.kwargs)
    found = on_host(outputs)
    if operator.name.endswith(("_efficient_attention_forward", "_flash_attention_forward")):
        # Without dropout, these leave the generator's seed and offset unwritten.
        del found[2:4]
    if wants_gradients:
        given = tree_leaves([sample.input, sample.args, sample.kwargs])
        inputs, outputs = (
            [leaf for leaf in leaves if torch.is_tensor(leaf) and leaf.requires_grad]
            for leaves in (given, tree_leaves(sample.output_process_fn_grad(outputs)))
        )
        if inputs and outputs:
            weights = [torch.ones_like(output) for output in outputs]
            found += on_host(torch.autograd.grad(outputs, inputs, weights, allow_unused=True))
    return found


def tolerance(operator, dtype):
    """The loosest that the database gives the operator for this type, if it gives any."""
    found = [0.0, 0.0]
    for entry in operator.decorators:
        for decorator in getattr(entry, "decorators", [entry]):
            given = getattr(decorator, "d", {}).get(dtype)
            if given is not None:
                rtol, atol = (given.rtol, given.atol) if hasattr(given, "rtol") else (0, given)
                found = [max(found[0], rtol), max(found[1], atol)]
    return found


def run(operator, dtype):
    has_gradients = operator.supports_autograd and dtype in operator.supported_backward_dtypes(
        "cuda"
    )
    torch.manual_seed(0)
    samples = list(operator.sample_inputs("cuda", dtype, requires_grad=has_gradients))
    # Spread over the whole list, whose first entries are often empty.
    chosen = samples[:: max(1, len(samples) // SAMPLES)][:SAMPLES]
    return [outputs_and_gradients(operator, sample, has_gradients) for sample in chosen]


def main(part, parts, file):
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    results = {}
    for operator in op_db[int(part) :: int(parts)]:
        # A crash or a hang then shows where it was.
        print(operator.full_name, flush=True)
        for dtype in {torch.float32, torch.bfloat16} & set(operator.supported_dtypes("cuda")):
            try:
                outcome = run(operator, dtype)
            except Exception as error:
                outcome = f"{type(error).__name__}: {error}"[:200]
            results[operator.full_name, str(dtype)] = (outcome, tolerance(operator, dtype))
    torch.save(results, file)


if __name__ == "__main__":
    main(*sys.argv[1:])
