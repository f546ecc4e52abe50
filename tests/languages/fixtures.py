"""Holds each fixture to its schema, and writes the valid ones and a plan from the generated models.

Usage: python fixtures.py SCHEMAS FIXTURES OUT
"""

import importlib
import json
import sys
from pathlib import Path

from jsonschema import Draft202012Validator
from pydantic import TypeAdapter, ValidationError
from referencing import Registry, Resource

from models.epic_schema import Epic, EpicChild
from models.ids_schema import EpicId, StoryId, TaskId
from models.story_schema import Story
from models.task_schema import Task, TaskStatus


def write(path: Path, value: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # By default pydantic writes null for an absent field, and its own name for `$schema`.
    path.write_bytes(TypeAdapter(type(value)).dump_json(value, exclude_unset=True, by_alias=True))


def write_plan(saga: Path) -> None:
    shop, till, first = EpicId("shop"), StoryId("till"), TaskId("a")
    children = [EpicChild(id=till, blockedBy=[])]
    write(saga / "epics/shop.json", Epic(id=shop, title="Café", description="", children=children))
    write(saga / "stories/till/story.json", Story(id=till, title="注文", description="", epic=shop))
    for task in [
        Task(id=first, subject="A", description="", status=TaskStatus.completed, blockedBy=[]),
        Task(
            id=TaskId("b"),
            subject="B 🧾",
            description="",
            status=TaskStatus.pending,
            blockedBy=[first],
            verify="true",
        ),
    ]:
        write(saga / f"stories/till/{task.id.root}.json", task)


def parses(model: TypeAdapter[object], value: object) -> bool:
    try:
        model.validate_python(value)
    except ValidationError:
        return False
    return True


def check_fixtures(schema_dir: Path, fixture_dir: Path, out: Path) -> list[str]:
    """Returns the disagreements."""
    schemas = {file.name: json.loads(file.read_bytes()) for file in schema_dir.iterdir()}
    resources = [(name, Resource.from_contents(schema)) for name, schema in schemas.items()]
    registry = Registry().with_resources(resources)
    faults, count = [], 0
    for file in sorted(fixture_dir.iterdir()):
        schema = f"{file.stem}.schema.json"
        models = importlib.import_module(f"models.{file.stem.replace('-', '_')}_schema")
        for name, fixtures in json.loads(file.read_bytes()).items():
            target = schema if schemas[schema].get("title") == name else f"{schema}#/$defs/{name}"
            is_valid = Draft202012Validator(
                {"$ref": target},
                registry=registry,
                format_checker=Draft202012Validator.FORMAT_CHECKER,
            ).is_valid
            model: TypeAdapter[object] = TypeAdapter(getattr(models, name))
            for index, value in enumerate(fixtures["valid"]):
                if not is_valid(value):
                    faults.append(f"{name} refuses {value!r}")
                write(out / name / f"{index}.json", model.validate_python(value))
            for why, value in fixtures["invalid"].items():
                # As in Rust, input must pass both: this validator lets `$` match before a newline.
                if is_valid(value) and parses(model, value):
                    faults.append(f'{name} accepts "{why}"')
            count += len(fixtures["valid"]) + len(fixtures["invalid"])
    print(f"Python agrees on {count - len(faults)} of {count} fixtures")
    return faults


if __name__ == "__main__":
    schema_dir, fixture_dir, out = map(Path, sys.argv[1:])
    write_plan(out / "project/.saga")
    sys.exit("\n".join(check_fixtures(schema_dir, fixture_dir, out / "fixtures")) or None)
