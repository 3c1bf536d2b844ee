"""The names of the methods, light enough to import at start-up."""

from pathlib import Path

METHODS = {
    "ensemble": "Weighted ensemble",
    "cma": "Confidence map averaging (Huo 2013)",
    "growcut": "GrowCut",
    "fuzzy": "Fuzzy connectedness",
    "svm": "Support vector machine",
    "network": "Seeded network",
}
DEFAULT_METHOD = "ensemble"
PAPER_MEMBERS = ("fuzzy", "growcut", "svm")
MEMBERS = (*PAPER_MEMBERS, "network")

MODELS = Path(__file__).parents[1] / "models"
"""The shipped models; `gbm-ensemble train` fills another folder with the same files."""

MODEL_FILES = {
    "ensemble": ("network.onnx", "svm.onnx", "weights.onnx"),
    "cma": ("svm.onnx",),
    "svm": ("svm.onnx",),
    "network": ("network.onnx",),
}
