"""Every network's outputs, gradients and running statistics after one pass, against its twin in float64."""

import copy
import re
from dataclasses import dataclass, field

import pytest
import torch
from torch import nn

import ours
from kinks import NearKinkError, move_biases_off_kinks
from twins import TWINS

TOLERANCE = 1e-4
HEAD = "task"
# From the twins' names to Tercel's. All others are the same.
RENAMED = {
    r"^head\.": f"head.{HEAD}.",
    r"^classifier\.(low|high)_classifier\.": rf"head.{HEAD}.\1_classifier.",
    r"^aux_classifier\.4\.": f"head.{HEAD}.auxiliary.",
    r"^gru\.(\w+)_ih_l0": r"gru.input.\1",
    r"^gru\.(\w+)_hh_l0": r"gru.state.\1",
}


@dataclass
class Case:
    network: str
    images: tuple  # batch, channels, any frames, height, width
    options: dict = field(default_factory=dict)  # for both sides
    head: str = "classes"
    outputs: int = 5
    last_layer: str = "head"  # in the twin
    only_ours: dict = field(default_factory=dict)
    only_theirs: dict = field(default_factory=dict)

    def config(self):
        model = {"type": self.network} | self.options | self.only_ours
        return {"model": model, "heads": [{"name": HEAD, "type": self.head, "width": self.outputs}]}

    def our_name(self, name):
        name = re.sub(rf"^{re.escape(self.last_layer)}\.", "head.", name)
        for pattern, replacement in RENAMED.items():
            name = re.sub(pattern, replacement, name)
        return name


NO_DROPOUT = {"dropout": 0}
COLOUR = (3, 3, 64, 72)
PARTS = {"head": "binary", "outputs": 3, "only_ours": NO_DROPOUT}
MASKS = {"head": "segmentation"}
V2 = {"last_layer": "classifier.1", "only_ours": NO_DROPOUT}
V3 = {"last_layer": "classifier.3", "only_ours": NO_DROPOUT}
CASES = {
    "alexnet": Case("alexnet", (2, 3, 67, 200), {"units": 256}, **PARTS),
    "alexnet-3fcs": Case("alexnet-3fcs", (2, 3, 67, 240), {"units": 256}, **PARTS),
    "tiny-dronet": Case("tiny-dronet", (3, 1, 100, 88), only_ours=NO_DROPOUT),
    "mavnet": Case("mavnet", (1, 1, 100, 36), only_ours=NO_DROPOUT),
    "mavnet-5x5": Case("mavnet", (2, 1, 40, 45), {"branches_5x5": True}, only_ours=NO_DROPOUT),
    "fcnn": Case("fcnn", (3, 1, 120, 160)),
    "cnn": Case("cnn", (3, 1, 30, 41)),
    "gru": Case("gru", (2, 1, 8, 24, 40), only_theirs={"inputs": 64}),
    "cnn3d": Case("cnn3d", (2, 1, 8, 24, 36)),
    "pose": Case("pose", COLOUR, head="pose", outputs=10),
    "mobilenet-v2": Case("mobilenet-v2", COLOUR, **V2),
    "mobilenet-v3-large": Case("mobilenet-v3-large", COLOUR, **V3),
    "mobilenet-v3-small": Case("mobilenet-v3-small", COLOUR, **V3),
    "mobilenet-v3-small-options": Case(
        "mobilenet-v3-small", COLOUR, {"width": 0.75, "same_padding": True, "batch_norm_epsilon": 1e-5}, **V3
    ),
    "lraspp-large": Case("lraspp-large", COLOUR, **MASKS),
    "lraspp-small": Case("lraspp-small", COLOUR, **MASKS),
    # The DeepLabs take larger batches, since their pooled branch normalises one value for each sample.
    # This one is so wide that even the dilation of 36 reaches a neighbour.
    "deeplab-v3-large": Case(
        "deeplab-v3-large",
        (6, 3, 9, 593),
        {"auxiliary": True},
        last_layer="classifier.4",
        only_ours=NO_DROPOUT | {"auxiliary_dropout": 0},
        **MASKS,
    ),
    "deeplab-v2": Case("deeplab-v2", (8, 3, 25, 32), only_ours=NO_DROPOUT, **MASKS),
    "deeplab-v2-half": Case(
        "deeplab-v2", (8, 3, 41, 48), {"width": 0.5, "output_stride": 16}, only_ours=NO_DROPOUT, **MASKS
    ),
}


def channels_last(tensor):
    return tensor.movedim(1, -1) if tensor.dim() > 2 else tensor


def random_images(shape):
    """Each has its own brightness, so that they still differ after a global mean."""
    return (torch.randn(shape) + torch.randn(*shape[:2], *[1] * (len(shape) - 2))).double()


@torch.no_grad()
def random_twin(case):
    """No gain is 1 and no shift 0, signals keep their size at any depth, and the running statistics fit the images."""
    twin = TWINS[case.network](case.outputs, **case.options, **case.only_theirs)
    twin(random_images(case.images).float())  # gives the lazy layers their shapes
    momenta = {module: module.momentum for module in twin.modules() if isinstance(module, nn.BatchNorm2d)}
    for module in twin.modules():
        if isinstance(module, nn.Dropout):
            module.p = 0
        elif isinstance(module, nn.Conv2d | nn.Conv3d | nn.Linear):
            nn.init.kaiming_normal_(module.weight)
        elif module in momenta:
            # Negative shifts would leave channels all but dead, and the next batch norm would blow up their rounding
            # errors until no float32 came within the tolerance.
            module.weight.uniform_(0.5, 2)
            module.bias.uniform_(0, 1).mul_(module.weight)
            module.momentum = 1
    twin(random_images((8, *case.images[1:])).float())
    for module, momentum in momenta.items():
        module.momentum = momentum
    return twin.double()


def images_clear_of_kinks(twin, shape):
    for _ in range(100):
        images = random_images(shape)
        try:
            move_biases_off_kinks(twin, images)
        except NearKinkError:
            continue
        twin.float().double()  # the running statistics have moved
        return images
    pytest.fail("in every batch a pool nearly tied; make the images smaller")


def variables(case, twin):
    state = twin.state_dict()
    return {
        case.our_name(name): channels_last(state[name]).clone() for name in state if state[name].is_floating_point()
    }


def pytorch_pass(case, twin, images, upstream):
    """Named as gradients.cpp names its results. It draws the gradients that `upstream` lacks."""
    outputs = twin(images)
    outputs = outputs if isinstance(outputs, dict) else {"out": outputs}
    results, total = {}, 0
    for key, output in outputs.items():
        name, output = {"out": HEAD, "aux": f"{HEAD}.auxiliary"}[key], channels_last(output)
        total += (output * upstream.setdefault(f"upstream.{name}", torch.randn(output.shape))).sum()
        results[f"output.{name}"] = output.detach()
    total.backward()
    results |= {f"gradient.{case.our_name(name)}": channels_last(each.grad) for name, each in twin.named_parameters()}
    return results | {name: value for name, value in variables(case, twin).items() if ".running_" in name}


def size_to_judge_by(name, exact):
    """A shift ahead of another batch norm has a gradient of exactly zero in training, and so no relative error. It is
    held against the gradient of its layer's gain, which is a sum of terms of the same size."""
    size = exact[name].norm()
    gain = exact[name.removesuffix("bias") + "weight"].norm() if name.endswith(".bias") else 0
    return gain if size < 1e-9 * gain else size


def has_batch_norm(case):
    return case.network not in ("alexnet", "alexnet-3fcs", "mavnet", "fcnn", "cnn", "gru", "cnn3d")


PASSES = [
    (name, mode) for name, case in CASES.items() for mode in ("training", "inference")[: 1 + has_batch_norm(case)]
]


def test_every_twin_has_a_case():
    assert {case.network for case in CASES.values()} == TWINS.keys()


@pytest.mark.parametrize(("name", "mode"), PASSES)
def test_one_pass_matches_pytorch(name, mode, tmp_path):
    torch.manual_seed(0)
    case, upstream = CASES[name], {}
    twin = random_twin(case).train(mode == "training")
    images = images_clear_of_kinks(twin, case.images)
    start = variables(case, twin) | {"images": channels_last(images)}
    in_float32 = pytorch_pass(case, copy.deepcopy(twin).float(), images.float(), upstream)
    exact = pytorch_pass(case, twin, images, upstream)
    found = ours.one_pass(case.config(), mode, start | upstream, tmp_path)

    assert {key: value.shape for key, value in found.items()} == {key: value.shape for key, value in exact.items()}
    errors = {
        key: [((side[key] - value).norm() / size_to_judge_by(key, exact)).item() for side in (found, in_float32)]
        for key, value in exact.items()
    }
    lines = {key: f"{key}: Tercel {our:.1e}, PyTorch's float32 {their:.1e}" for key, (our, their) in errors.items()}
    print(f"{name}, {mode}, worst of {len(errors)}:", lines[max(errors, key=errors.get)])
    misses = [lines[key] for key, (our, their) in errors.items() if not our <= max(TOLERANCE, 2 * their)]
    assert not misses, "\n".join(misses)
