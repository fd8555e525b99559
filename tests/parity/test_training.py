"""Optimiser steps from the same weights and batches, against PyTorch in float64."""

import copy
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

import pytest
import torch
from safetensors.torch import load_file
from torch.optim import SGD, Adam, AdamW
from torch.optim.lr_scheduler import CosineAnnealingLR, LambdaLR, LinearLR, PolynomialLR, SequentialLR

import ours
from kinks import batches_clear_of_kinks
from networks import NETWORKS, DroNet, tercel_variables, to_images

TOLERANCE = 1e-4
STEPS = 10
STEPS_PER_EPOCH = 2
# Few larger batches are clear of kinks. DroNet's mining is scaled down to match.
BATCH = 4
HARDEST = (1, 1)
# With the usual 1e-8, Adam's first steps follow the sign of a gradient even when it is mere rounding noise, as it is
# for a bias ahead of a batch norm. That is one more kink.
EPSILON = 1e-4


@dataclass
class Recipe:
    """One way to train, said once to Tercel and once to PyTorch."""

    train: dict | None  # replaces the config's `train` section
    optimiser: Callable  # of the parameter groups
    schedule: Callable  # of the optimiser
    weight_decay: float = 0
    decayed: str = r"(stem|.*conv\d|.*shortcut|head.*)\.weight"
    clip_norm: float | None = None
    first_epoch: int = 0

    @property
    def first_step(self):
        return self.first_epoch * STEPS_PER_EPOCH


def adam(groups):
    return Adam(groups, lr=1e-3, eps=EPSILON)


def inverse_time(decay, first_step=0):
    return lambda optimiser: LambdaLR(optimiser, lambda step: 1 / (1 + decay * (first_step + step)))


def warm_up_then_cosine(optimiser):
    phases = [LinearLR(optimiser, 1 / 4, total_iters=3), CosineAnnealingLR(optimiser, STEPS - 4, eta_min=1e-4)]
    return SequentialLR(optimiser, phases, milestones=[4])


def as_in_dronet_paper(epoch):
    """The penalty of 1e-4 times the squared weights has a gradient of 2e-4 times the weights."""
    schedule = inverse_time(1e-5, epoch * STEPS_PER_EPOCH)
    return Recipe(None, adam, schedule, weight_decay=2e-4, decayed=r".*conv\d\.weight", first_epoch=epoch)


RECIPES = {
    "adam": Recipe(
        {"optimiser": "adam", "weight_decay": 0.01, "schedule": "inverse_time", "inverse_time_decay": 0.1},
        adam,
        inverse_time(0.1),
        weight_decay=0.01,
    ),
    "adamw": Recipe(
        {
            "optimiser": "adamw",
            "momentum": 0.8,
            "beta2": 0.99,
            "weight_decay": 0.5,
            "clip_norm": 10,
            "schedule": "cosine",
            "warmup_epochs": 2,
            "final_rate_share": 0.1,
        },
        lambda groups: AdamW(groups, lr=1e-3, betas=(0.8, 0.99), eps=EPSILON),
        warm_up_then_cosine,
        weight_decay=0.5,
        clip_norm=10,
    ),
    "sgd": Recipe(
        {"optimiser": "sgd", "learning_rate": 0.01, "weight_decay": 0.05, "clip_norm": 2, "schedule": "polynomial"},
        lambda groups: SGD(groups, lr=0.01, momentum=0.9),
        lambda optimiser: PolynomialLR(optimiser, STEPS, power=0.9),
        weight_decay=0.05,
        clip_norm=2,
    ),
}
CASES = {f"{name}-{kind}": (name, recipe) for name in NETWORKS for kind, recipe in RECIPES.items()} | {
    # The shipped configs against the papers. By epoch 90 DroNet's collision loss counts, and its mining drops samples.
    "pmtd-shipped": ("pmtd", Recipe(None, adam, inverse_time(1e-5))),
    "dronet-shipped-epoch-90": ("dronet", as_in_dronet_paper(90)),
}


def train_pytorch(network, recipe, batches):
    """Trains `network` in place. Gives the batches that it took, and its losses and final variables by name."""
    groups = [
        {"params": [parameter], "weight_decay": recipe.weight_decay if re.fullmatch(recipe.decayed, name) else 0}
        for name, parameter in network.named_parameters()
    ]
    optimiser = recipe.optimiser(groups)
    if recipe.first_step:
        # Tercel corrects Adam's bias by the step of the run, so PyTorch must count from there too.
        for parameter in network.parameters():
            moments = {moment: torch.zeros_like(parameter) for moment in ("exp_avg", "exp_avg_sq")}
            optimiser.state[parameter] = {"step": torch.tensor(float(recipe.first_step)), **moments}
    schedule = recipe.schedule(optimiser)

    dtype = network.stem.weight.dtype
    taken, losses = [], []
    for step, (pixels, labels) in enumerate(islice(batches, STEPS), recipe.first_step):
        # PyTorch's float32 is the more accurate in this layout, which makes it the harder yardstick.
        images = to_images(pixels, dtype).clone(memory_format=torch.contiguous_format)
        optimiser.zero_grad()
        loss = network.loss(network(images), labels.to(dtype), step // STEPS_PER_EPOCH)
        loss.backward()
        if recipe.clip_norm:
            torch.nn.utils.clip_grad_norm_(network.parameters(), recipe.clip_norm)
        optimiser.step()
        schedule.step()
        taken.append((pixels, labels))
        losses.append(loss.detach())
    return taken, by_name(losses, tercel_variables(network))


def train_tercel(name, network, recipe, batches, folder):
    settings = {"train": recipe.train | {"epochs": STEPS // STEPS_PER_EPOCH}} if recipe.train else {}
    settings["train.epsilon"] = EPSILON
    if isinstance(network, DroNet):
        settings |= {f"task.heads.{head}.hardest": count for head, count in enumerate(network.hardest)}
    variables = tercel_variables(network)
    losses, model = ours.train(name, variables, batches, settings, folder, recipe.first_step, STEPS_PER_EPOCH)
    return by_name(losses, load_file(model))


def by_name(losses, variables):
    return {f"loss at step {step}": loss for step, loss in enumerate(losses)} | variables


def relative_errors(found, exact):
    assert found.keys() == exact.keys()
    return {name: ((found[name] - value).norm() / value.norm()).item() for name, value in exact.items()}


@pytest.mark.parametrize(("name", "recipe"), CASES.values(), ids=CASES)
def test_ten_steps_match_pytorch(name, recipe, tmp_path):
    torch.manual_seed(0)
    network = NETWORKS[name](dropout=0)
    if isinstance(network, DroNet):
        network.hardest = HARDEST
    precise = copy.deepcopy(network).double()
    batches, exact = train_pytorch(precise, recipe, batches_clear_of_kinks(precise, BATCH))
    _, in_float32 = train_pytorch(copy.deepcopy(network), recipe, batches)

    our_errors = relative_errors(train_tercel(name, network, recipe, batches, tmp_path), exact)
    their_errors = relative_errors(in_float32, exact)
    lines = {key: f"{key}: Tercel {our_errors[key]:.1e}, PyTorch's float32 {their_errors[key]:.1e}" for key in exact}
    print(*lines.values(), sep="\n")
    misses = [lines[key] for key in exact if not our_errors[key] <= max(TOLERANCE, 2 * their_errors[key])]
    assert not misses, "\n".join(misses)


@pytest.mark.parametrize(("name", "epoch"), [("pmtd", 0), *(("dronet", epoch) for epoch in (10, 11, 31, 32, 60, 99))])
def test_the_loss_of_a_full_batch_follows_the_paper(name, epoch, tmp_path):
    """A loss has no jumps, so this can take the shipped batch size and mining as they are."""
    torch.manual_seed(0)
    network = NETWORKS[name](dropout=0)
    pixels, labels = network.random_pixels(network.training_batch), network.random_labels(network.training_batch)
    (loss,), _ = ours.train(name, tercel_variables(network), [(pixels, labels)], {}, tmp_path, first_step=epoch)
    with torch.no_grad():
        exact = network.double().loss(network(to_images(pixels, torch.float64)), labels.double(), epoch)
    assert loss.item() == pytest.approx(exact.item(), rel=1e-5)
