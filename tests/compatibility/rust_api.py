"""Checks that today's crates have every public item of a release, with the same signature.

Usage: rust_api.py RELEASED TODAY [EXCEPTION...], where the first two are folders of rustdoc's JSON.

Each crate is reduced to facts, such as "this method has this signature" and "this type is Send".
A fact of the release must still be a fact. New facts are additions, and break nothing.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

# How the promised paths of each crate start. The server exports two of the engine's items.
CRATES = {
    "remgpu_client": ("remgpu_client",),
    "remgpu_proto": ("remgpu_proto",),
    "remgpu_server": ("remgpu_server",),
    "remgpu_engine": ("remgpu_engine::DevicePattern", "remgpu_engine::run_worker"),
}
# No program can count on these: it cannot call Drop, and stable Rust cannot name the others.
UNSEEN_TRAITS = {"Drop", "Freeze", "UnsafeUnpin", "StructuralPartialEq", "TrivialClone"}
# The parts of an item that are facts of their own, or that no caller can see.
NOT_IN_A_SIGNATURE = {
    "id",
    "impls",
    "items",
    "implementations",
    "variants",
    "has_body",
    "expr",
    "value",
}

Item = dict[str, Any]
# What the fact is about, and its content.
Fact = tuple[str, str]


def signature(value: Any) -> Any:
    """The same without ids, the names of parameters, and the paths by which types were imported."""
    if isinstance(value, list):
        return [signature(part) for part in value]
    if not isinstance(value, dict):
        return value
    kept = {key: signature(part) for key, part in value.items() if key not in NOT_IN_A_SIGNATURE}
    if "path" in kept:
        kept["path"] = kept["path"].rpartition("::")[2]
    if "is_c_variadic" in kept:
        kept["inputs"] = [kind for _, kind in kept["inputs"]]
    return kept


def text(value: Any) -> str:
    return json.dumps(signature(value), sort_keys=True)


class Crate:
    def __init__(self, file: Path) -> None:
        document = json.loads(file.read_text())
        self.index = document["index"]
        self.root = self.index[str(document["root"])]

    def items(self, ids: list[int | None]) -> list[Item]:
        """Those of the ids that are public."""
        return [self.index[str(key)] for key in ids if str(key) in self.index]

    def facts(self, item: Item, path: str) -> Iterator[Fact]:
        ((kind, inner),) = item["inner"].items()
        if kind == "module":
            for member in self.items(inner["items"]):
                yield from self.member_facts(member, path)
        elif kind in ("struct", "enum"):
            yield path, text([kind, inner["generics"]])
            yield from self.part_facts(item, path)
            yield from self.impl_facts(inner["impls"], path)
        elif kind == "variant":
            yield path, text([kind, inner["discriminant"]])
            yield from self.part_facts(item, path)
        else:
            yield path, text([kind, inner])
        if kind == "trait":
            for member in self.items(inner["items"]):
                yield from self.facts(member, f"{path}::{member['name']}")
            yield from self.impl_facts(inner["implementations"], path)

    def member_facts(self, member: Item, module: str) -> Iterator[Fact]:
        use = member["inner"].get("use")
        if use is None:
            yield from self.facts(member, f"{module}::{member['name']}")
            return
        path = module if use["is_glob"] else f"{module}::{use['name']}"
        targets = self.items([use["id"]])
        for target in targets:
            yield from self.facts(target, path)
        if not targets:
            yield path, "another crate's"

    def part_facts(self, item: Item, path: str) -> Iterator[Fact]:
        """Its variants or fields, and whether a program may count on there being no others."""
        ((kind, inner),) = item["inner"].items()
        ids = inner["variants"] if kind == "enum" else field_ids(inner["kind"])
        parts = self.items(ids)
        for part in parts:
            yield from self.facts(part, f"{path}::{part['name']}")

        is_open = "non_exhaustive" in json.dumps(item["attrs"])
        has_private_parts = len(parts) < len(ids) or '"has_stripped_fields": true' in text(inner)
        # The client's manual says that messages gain fields, and that oneofs gain variants.
        is_oneof = kind == "enum" and any(
            part["inner"]["variant"]["kind"] != "plain" for part in parts
        )
        may_grow = path.startswith("remgpu_proto::v1::") and (kind == "struct" or is_oneof)
        if not (is_open or has_private_parts):
            names = [] if may_grow else sorted(part["name"] for part in parts)
            yield f"{path} (as a whole)", text(names)

    def impl_facts(self, ids: list[int | None], path: str) -> Iterator[Fact]:
        for item in self.items(ids):
            impl = item["inner"]["impl"]
            head = [impl["generics"], impl["trait"], impl["for"]]
            members = self.items(impl["items"])
            if impl["trait"] is None:
                for member in members:
                    yield f"{path}::{member['name']}", text([head, member["inner"]])
                continue
            trait = signature(impl["trait"])["path"]
            if impl["blanket_impl"] or impl["is_negative"] or trait in UNSEEN_TRAITS:
                continue
            types = [member["inner"] for member in members if "assoc_type" in member["inner"]]
            yield f"{path}/{trait}", text([head, types])


def field_ids(kind: Any) -> list[int | None]:
    """Of a struct or a variant, which may have named fields, numbered ones or none."""
    if isinstance(kind, str):
        return []
    (fields,) = kind.values()
    return list(fields["fields"] if isinstance(fields, dict) else fields)


def facts_of(folder: str, name: str) -> set[Fact]:
    crate = Crate(Path(folder, f"{name}.json"))
    return {fact for fact in crate.facts(crate.root, name) if fact[0].startswith(CRATES[name])}


def main(released: str, today: str, *exceptions: str) -> int:
    broken = set()
    for name in CRATES:
        promised = facts_of(released, name)
        assert promised, f"the released {name} seems to have no public items"
        print(f"{name}: {len(promised)} facts")
        broken |= {subject for subject, _ in promised - facts_of(today, name)}
    broken -= set(exceptions)
    for subject in sorted(broken):
        print(f"changed or gone: {subject}", file=sys.stderr)
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
