"""What is timed, for each shipped config and for some imported networks."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Workload:
    batch: int
    image: tuple[int, ...]  # as PyTorch orders it: channels, any frames, height, width
    outputs: int
    classifies: bool = True  # with a softmax over its outputs
    frozen: str = ""  # the part that its config does not train
    runs: int = 5  # in each turn
    imported: bool = False  # an ONNX file of the twin stands in for a config

    def scaled(self, scale: float) -> "Workload":
        """With the image's sides multiplied by `scale`, and the batch divided by it."""
        sides = (round(side * scale) for side in self.image[-2:])
        return replace(self, batch=max(round(self.batch / scale), 2), image=(*self.image[:-2], *sides))

    def settings(self, batch: int) -> dict[str, object]:
        """What makes the config do the same work as the twin."""
        height, width = self.image[-2:]
        settings: dict[str, object] = {
            "input.size": [width, height],
            "train.batch": batch,
            "train.optimiser": "adam",
            "train.stages": None,
        }
        if self.classifies and not self.imported:
            settings["task.heads.0.classes"] = [f"class{index}" for index in range(self.outputs)]
        return settings


WORKLOADS = {
    "pmtd": Workload(128, (3, 135, 240), 3, classifies=False),
    "dronet": Workload(32, (1, 200, 200), 2, classifies=False, runs=15),
    "tiny-dronet": Workload(32, (1, 200, 200), 2, classifies=False, runs=15),
    "alexnet": Workload(16, (3, 135, 240), 3, classifies=False),
    "alexnet-3fcs": Workload(16, (3, 135, 240), 3, classifies=False),
    "mavnet": Workload(64, (1, 100, 100), 5),
    "fcnn": Workload(64, (1, 120, 160), 3, runs=50),
    "cnn": Workload(32, (1, 120, 160), 3),
    "gru": Workload(8, (1, 8, 120, 160), 3, frozen="features"),
    "cnn3d": Workload(16, (1, 8, 120, 160), 3),
    "pose": Workload(16, (3, 224, 224), 10, classifies=False),
    "mobilenet-v2": Workload(16, (3, 224, 224), 10),
    "mobilenet-v3-large": Workload(16, (3, 224, 224), 10),
    "mobilenet-v3-small": Workload(16, (3, 224, 224), 10),
    "lraspp-large": Workload(8, (3, 284, 284), 21),
    "lraspp-small": Workload(8, (3, 284, 284), 21),
    "deeplab-v3-large": Workload(2, (3, 513, 513), 21),
    "deeplab-v2": Workload(2, (3, 284, 284), 21),
    "imported-mobilenet-v2": Workload(16, (3, 224, 224), 10, imported=True),
    "imported-resnet18": Workload(16, (3, 224, 224), 10, imported=True),
}
# Those whose geometric mean is the headline.
HEADLINE = ["pmtd", "dronet", "mavnet", "cnn3d", "pose", "lraspp-small", "lraspp-large"]

# The networks whose inference is timed, each with a scale for its image. The second LR-ASPP Large is at 513x513.
INFERENCE = [(name, 1.0) for name in HEADLINE] + [("lraspp-large", 513 / 284), ("deeplab-v3-large", 1.0)]
INFERENCE += [(name, 1.0) for name, workload in WORKLOADS.items() if workload.imported]
FRAME_SIZE = (1280, 720)

# The forms in which the inference peers get a network. forms.py builds them.
PLAIN, EARLY_CLASSIFIER, BANDED_NORM = "plain", "early-classifier", "banded-norm"
SECOND_FORMS = {"lraspp-small": EARLY_CLASSIFIER, "lraspp-large": EARLY_CLASSIFIER, "mavnet": BANDED_NORM}
