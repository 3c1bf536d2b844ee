"""What each method consists of. Light enough to import at start-up."""

from dataclasses import dataclass
from pathlib import Path

PAPER_MEMBERS = ("fuzzy", "growcut", "svm")
MEMBERS = (*PAPER_MEMBERS, "network")

NETWORK_FILE = "network.onnx"

MODELS = Path(__file__).parents[1] / "models"
"""The shipped models; `gbm-ensemble train` fills another folder with the same files."""


@dataclass(frozen=True)
class Method:
    """The members' maps are weighted, or else averaged; then cut at Otsu's threshold, or else at one half."""

    title: str
    members: tuple[str, ...]
    weighted: bool = False
    otsu: bool = False
    cleaned: bool = True

    @property
    def led_by_network(self) -> bool:
        """Such a method follows the tumor as far as it goes, and keeps every seed on its side. The paper's do not."""
        return "network" in self.members

    @property
    def model_files(self) -> list[str]:
        used = {NETWORK_FILE: self.led_by_network, "svm.onnx": "svm" in self.members, "weights.onnx": self.weighted}
        return [name for name in used if used[name]]


METHODS = {
    "ensemble": Method("Weighted ensemble", MEMBERS, weighted=True),
    "cma": Method("Confidence map averaging (Huo 2013)", PAPER_MEMBERS, otsu=True),
    "growcut": Method("GrowCut", ("growcut",), cleaned=False),
    "fuzzy": Method("Fuzzy connectedness", ("fuzzy",), otsu=True, cleaned=False),
    "svm": Method("Support vector machine", ("svm",), otsu=True),
    "network": Method("Seeded network", ("network",)),
}
DEFAULT_METHOD = "ensemble"
