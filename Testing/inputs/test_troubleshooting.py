import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def wording(text):
    """A string or f-string of the source, with an ellipsis for each value."""
    parts = text.values if isinstance(text, ast.JoinedStr) else [text]
    return "".join(part.value if isinstance(getattr(part, "value", None), str) else "…" for part in parts)


def test_each_heading_of_the_troubleshooting_page_is_part_of_a_message():
    nodes = (node for path in ROOT.glob("GBM*/**/*.py") for node in ast.walk(ast.parse(path.read_bytes())))
    messages = "\n".join(wording(node) for node in nodes if isinstance(node, ast.JoinedStr | ast.Constant))
    headings = re.findall(r"^### (.+)", (ROOT / "docs/troubleshooting.md").read_text(encoding="utf-8"), re.MULTILINE)
    assert headings
    assert [heading for heading in headings if heading.removeprefix("… ") not in messages] == []
