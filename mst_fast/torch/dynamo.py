"""On import, makes `torch.compile` record each function of `quantities` as one call with its own autograd."""

import inspect

import torch

from mst_fast.torch import quantities

for name, function in inspect.getmembers(quantities, inspect.isfunction):
    if function.__module__ == quantities.__name__ and not name.startswith("_"):
        torch.compiler.allow_in_graph(function)
