"""Writes generated schemas into a folder, and cases.json with what Panda3D makes of them."""

import json
import struct
import sys
from pathlib import Path
from typing import Any

from panda3d.core import Filename
from panda3d.direct import DCFile, DCPacker

from tools.panda.schemas import Generator, Value


def tagged(value: Any) -> list[Any]:
    """JSON has no bytes, and Godot reads all its numbers as floats."""
    if isinstance(value, int):
        return ["int", str(value - 2**64 if value >= 2**63 else value)]
    if isinstance(value, float):
        return ["float", struct.pack("<d", value).hex()]
    if isinstance(value, bytes):
        return ["bytes", value.hex()]
    return ["text", value] if isinstance(value, str) else ["list", [tagged(v) for v in value]]


def put(packer: Any, value: Value) -> None:
    if isinstance(value, list):
        packer.push()
        for item in value:
            put(packer, item)
        packer.pop()
    elif isinstance(value, int):
        (packer.pack_int64 if value < 0 else packer.pack_uint64)(value)
    elif isinstance(value, float):
        packer.pack_double(value)
    else:
        (packer.pack_string if isinstance(value, str) else packer.pack_blob)(value)


def judge(field: Any, args: list[Value]) -> dict[str, Any]:
    """`bytes` is None if Panda3D refuses the arguments."""
    is_parameter = field.as_parameter() is not None
    packer = DCPacker()
    packer.begin_pack(field)
    put(packer, args[0] if is_parameter else args)
    if not packer.end_pack():
        return {"args": tagged(args), "bytes": None}
    reader = DCPacker()
    reader.set_unpack_data(packer.get_bytes())
    reader.begin_unpack(field)
    read = reader.unpack_object()
    assert reader.end_unpack()
    read = [read] if is_parameter else read
    return {"args": tagged(args), "bytes": packer.get_bytes().hex(), "read": tagged(read)}


def make_case(folder: Path, seed: int, dclasses: int, files: int) -> dict[str, Any]:
    generator, schema = Generator(seed), DCFile()
    paths = [folder / f"{seed}-{index}.dc" for index in range(files)]
    for path in paths:
        path.write_text(generator.file(dclasses // files, 7), encoding="utf-8")
        if not schema.read(Filename.from_os_specific(str(path))):
            sys.exit(f"Panda3D refuses {path}")
    classes, values = {}, []
    for name, fields in generator.dclasses.items():
        dclass = schema.get_class_by_name(name)
        inherited = map(dclass.get_inherited_field, range(dclass.get_num_inherited_fields()))
        classes[name] = [field.get_name() for field in inherited]
        for field, types in fields.items():
            verdict = judge(dclass.get_field_by_name(field), [kind.make() for kind in types])
            values.append({"dclass": name, "field": field, **verdict})
    files_and_hash = {"files": list(map(str, paths)), "hash": schema.get_hash()}
    return {**files_and_hash, "classes": classes, "values": values}


def main() -> None:
    folder, count = Path(sys.argv[1]), int(sys.argv[2])
    cases = [make_case(folder, seed, 8, 2) for seed in range(1, count)]
    # As large as a shipped game's, which takes the hash round its table of primes.
    cases.append(make_case(folder, 0, 350, 5))
    (folder / "cases.json").write_text(json.dumps(cases))


if __name__ == "__main__":
    main()
