"""Generates schemas that use the whole .dc language, and values for their fields."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

Value = int | float | str | bytes | list["Value"]
KEYWORDS = ["required", "broadcast", "ram", "db"]
KEYWORDS += ["ownrecv", "clsend", "clrecv", "ownsend", "airecv"]


@dataclass
class Type:
    prefix: str
    make: Callable[[], Value]
    #: What follows the name.
    suffix: str = ""

    def declare(self, name: str) -> str:
        return f"{self.prefix} {name}{self.suffix}"


def literal(value: Value) -> str:
    if isinstance(value, list):
        return "{" + ", ".join(map(literal, value)) + "}"
    if isinstance(value, str | bytes):
        content = value.encode() if isinstance(value, str) else value
        return '"' + "".join(f"\\x{byte:02x}" for byte in content) + '"'
    return f"{value:.6f}" if isinstance(value, float) else str(value)


class Generator:
    """Each call of `file` goes on from what the earlier ones declared."""

    def __init__(self, seed: int) -> None:
        self.random = Random(seed)
        self.names = 0
        self.keywords = list(KEYWORDS)
        self.named_types: list[Type] = []
        self.structs: list[tuple[str, list[Type]]] = []
        #: For each dclass, its own fields with the types of their arguments.
        self.dclasses: dict[str, dict[str, list[Type]]] = {}

    def name(self, stem: str) -> str:
        self.names += 1
        return f"{stem}{self.names}"

    def integer(self) -> Type:
        random = self.random
        bits, signed = random.choice([8, 16, 32, 64]), random.random() < 0.5
        name = f"{'' if signed else 'u'}int{bits}"
        low, high = (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if signed else (0, 2**bits - 1)
        divisor, start = random.choice([2, 10]), -9 if signed else 1
        return random.choice(
            [
                Type(name, lambda: random.choice([low, high, random.randint(low, high)])),
                # The last of these is now and then out of range.
                Type(name, lambda: random.randint(max(low, -135), 135)),
                Type(f"{name}({start}-20, 0x20, 40 - 50)", lambda: random.randint(start, 21)),
                Type(f"{name} / {divisor}", lambda: round(random.uniform(start, 12), 3)),
                Type(name, lambda: random.randint(start, 12), f"/{divisor}"),
                Type(
                    f"{name}({start}-9.5)/{divisor}", lambda: round(random.uniform(start, 9.6), 3)
                ),
                Type(f"{name}%12/{divisor}", lambda: round(random.uniform(-50, 50), 3)),
                Type(f"{name} % 100", lambda: random.randint(max(low, -500), 500)),
            ]
        )

    def simple(self) -> Type:
        random = self.random
        if random.random() < 0.5:
            return self.integer()
        legacy = random.choice(["int8", "int16", "int32", "uint8", "uint16", "uint32"])

        def text(least: int, most: int, letters: str = "ab c\"'\\") -> str:
            return "".join(random.choices(letters, k=random.randint(least, most)))

        def small() -> Value:
            return [random.randint(0, 12) for _ in range(random.randint(0, 4))]

        return random.choice(
            [
                Type("float64", lambda: round(random.uniform(-1e6, 1e6), 4)),
                Type("float64(-1.5-2.5e1)/4", lambda: round(random.uniform(-2, 25), 4)),
                Type("float64%7.5", lambda: round(random.uniform(-20, 20), 4)),
                Type("char", lambda: text(1, 1)),
                Type("char('a'-'c', 'x')", lambda: text(1, 1, "abcx")),
                Type("string", lambda: text(0, 9, "aé語 😀")),
                Type("string(4)", lambda: text(4, 4)),
                Type("string(2-6)", lambda: text(2, 7)),
                Type("blob", lambda: random.randbytes(random.randint(0, 9))),
                Type("blob(3)", lambda: random.randbytes(3)),
                Type("blob32", lambda: random.randbytes(random.randint(0, 9))),
                Type(f"{legacy}array", small),
                Type(f"{legacy}array/10", small),
                Type("uint32uint8array", lambda: [[70000, 7]] * random.randint(0, 3)),
            ]
        )

    def any_type(self, depth: int = 0) -> Type:
        random, roll = self.random, self.random.random()
        if roll < 0.6 or depth > 1:
            return self.simple()
        if roll < 0.72 and self.named_types:
            return random.choice(self.named_types)
        if roll < 0.76:
            return self.switch("", depth + 1)
        if roll < 0.8:
            return self.struct("", depth + 1)
        element = self.any_type(depth + 1)
        if "char" in element.prefix or "[" in element.suffix:
            return Type("char", lambda: "word"[: random.randint(3, 4)], "[3-4]")
        size, low, high = random.choice([("", 0, 3), ("2", 2, 2), ("1-3", 1, 3), ("0, 2", 0, 2)])

        def row() -> Value:
            return [element.make() for _ in range(random.randint(low, high))]

        if random.random() < 0.15:
            return Type(element.prefix, lambda: [row()], f"{element.suffix}[][{size}]")
        return Type(element.prefix, row, f"{element.suffix}[{size}]")

    def members(self, depth: int) -> tuple[str, list[Type]]:
        types = [self.any_type(depth) for _ in range(self.random.randint(1, 3))]
        return "".join(f" {each.declare(self.name('m'))};" for each in types), types

    def struct(self, name: str, depth: int) -> Type:
        text, types = self.members(depth)
        heading = f"struct {name}"
        if name and self.structs and self.random.random() < 0.3:
            parent, inherited = self.random.choice(self.structs)
            heading, types = f"{heading} : {parent}", inherited + types
        if self.random.random() < 0.2:
            text += f" {self.name('method')}(uint8 a, string b);"
            types.append(Type("", lambda: [1, "b"]))
        if name:
            self.structs.append((name, types))
        return Type(f"{heading} {{{text} }}", lambda: [each.make() for each in types])

    def switch(self, name: str, depth: int) -> Type:
        (a, first), (b, second), (c, third) = (self.members(depth + 1) for _ in range(3))
        cases = {1: first + second, 2: second, 3: second, 4: []}
        text = f"case 1:{a} case 2: case 3:{b} break; case 4: break;"
        if self.random.random() < 0.5:
            text, cases[9] = f"{text} default:{c}", third

        def make() -> Value:
            key = self.random.choice(list(cases))
            return [key, *(each.make() for each in cases[key])]

        return Type(f"switch {name} (uint16 {self.name('key')}) {{ {text} }}", make)

    def argument(self, kind: Type) -> str:
        text = kind.declare(self.name("a") if kind.suffix or self.random.random() < 0.7 else "")
        is_safe = kind.prefix in ("string", "blob", "float64", "uint32uint8array")
        return f"{text} = {literal(kind.make())}" if is_safe and "[" not in kind.suffix else text

    def dclass(self, field_count: int) -> str:
        random, name = self.random, self.name("Class")
        parents = random.sample(list(self.dclasses), min(len(self.dclasses), random.randint(0, 2)))
        lines = [f"dclass {name}{' : ' if parents else ''}{', '.join(parents)} {{ // {name}"]
        fields: dict[str, list[Type]] = {}
        atoms: list[str] = []
        keywords = ""
        for _ in range(field_count):
            field, roll = self.name("field"), random.random()
            if roll < 0.2 and atoms:
                lines.append(f"  {field} : {', '.join(atoms)};")
                fields[field] = [kind for atom in atoms for kind in fields[atom]]
                continue
            if roll < 0.6:
                keywords, atoms = " ".join(random.sample(self.keywords, random.randint(0, 3))), []
            if roll > 0.85:
                fields[field] = [self.any_type()]
                lines.append(f"  {fields[field][0].declare(field)} {keywords};")
                continue
            # A field may hide one that it inherits.
            hidden = (
                [old for old in self.dclasses[parents[0]] if old not in fields] if parents else []
            )
            field = random.choice(hidden) if hidden and random.random() < 0.1 else field
            fields[field] = [self.any_type() for _ in range(random.randint(0, 3))]
            lines.append(f"  {field}({', '.join(map(self.argument, fields[field]))}) {keywords};")
            atoms.append(field)
        self.dclasses[name] = fields
        return "\n".join([*lines, "};"])

    def file(self, dclasses: int, fields_each: int) -> str:
        random = self.random
        lines = [
            "from game.world import Thing/AI/UD/OV, Other/AI",
            "import a.b/AI",
            "from c import *",
        ]
        for _ in range(dclasses):
            name, roll = self.name("Type"), random.random()
            if roll < 0.05:
                self.keywords.append(random.choice([self.name("word"), "ram"]))
                lines.append(f"keyword {self.keywords[-1]};")
            elif roll < 0.5:
                kind = self.any_type(1)
                if roll < 0.25:
                    lines.append(f"typedef {kind.declare(name)};")
                else:
                    kind = self.struct(name, 1) if roll < 0.42 else self.switch(name, 1)
                    lines.append(f"/* {name}\n */ {kind.prefix};")
                self.named_types = [*self.named_types[-5:], Type(name, kind.make)]
            lines.append(self.dclass(fields_each))
        return "\n".join(lines) + "\n"
