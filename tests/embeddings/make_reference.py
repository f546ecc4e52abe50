"""Prints reference.json: parts of the vectors that sentence-transformers itself computes.

    pip install sentence-transformers
    python make_reference.py > reference.json
"""

import json
from importlib.metadata import version

from sentence_transformers import SentenceTransformer

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
# A text, and how often it is repeated. The last one is longer than the model reads.
TEXTS: list[tuple[str, int]] = [
    ("The cache is rebuilt when a file changes.", 1),
    ("Hello", 1),
    ("Caf\u00e9 CR\u00c8ME, na\u00efve \u8a8d\u8a3c \U0001f980", 1),
    ("fn main() {\n\tlet user_id = parse::<u64>(\"42\")?;\n}", 1),
    ("A worker claims a task, runs its gate and commits the result. ", 40),
]


def main() -> None:
    model = SentenceTransformer(MODEL, device="cpu")
    cases: list[str] = []
    for text, times in TEXTS:
        parts = [round(float(part), 7) for part in model.encode(text * times)[::24]]
        cases.append(json.dumps({"text": text, "times": times, "every_24th": parts}))
    made_by = {name: version(name) for name in ["sentence-transformers", "transformers", "torch"]}
    print(f'{{\n  "model": "{MODEL}",\n  "made_by": {json.dumps(made_by)},\n  "cases": [')
    print(",\n".join(f"    {case}" for case in cases))
    print("  ]\n}")


if __name__ == "__main__":
    main()
