"""Lays an ELF object out as one flat image, which runs at any address without further work."""

import struct
from dataclasses import dataclass
from typing import NamedTuple

_SYMBOL_TABLE, _RELOCATIONS = 2, 4
_ALLOCATED = 2
_GLOBAL = 1
# R_X86_64_PC32 and R_X86_64_PLT32: all that code needs when it takes outside functions from a table.
_RELATIVE = (2, 4)


@dataclass(frozen=True)
class Image:
    code: bytes
    # The offset of each exported function.
    exports: dict[str, int]


class _Section(NamedTuple):
    name: int
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int
    entry_size: int


def link(elf: bytes) -> Image:
    (table,), (count,) = struct.unpack_from("<Q", elf, 0x28), struct.unpack_from("<H", elf, 0x3C)
    sections = [_Section(*fields) for fields in struct.iter_unpack("<IIQQQQIIQQ", elf[table : table + 64 * count])]

    def content(section: _Section) -> bytes:
        return elf[section.offset : section.offset + section.size]

    image = bytearray()
    starts: dict[int, int] = {}
    for number, section in enumerate(sections):
        if section.flags & _ALLOCATED:
            image += bytes(-len(image) % max(section.alignment, 1))
            starts[number] = len(image)
            image += content(section)

    symbol_table = next(section for section in sections if section.type == _SYMBOL_TABLE)
    strings = content(sections[symbol_table.link])
    names, addresses, exports = [], {}, {}
    for number, (name, info, _, home, value, _) in enumerate(struct.iter_unpack("<IBBHQQ", content(symbol_table))):
        names.append(strings[name : strings.index(0, name)].decode())
        if home in starts:
            addresses[number] = starts[home] + value
            if info >> 4 == _GLOBAL:
                exports[names[-1]] = addresses[number]

    for section in sections:
        if section.type == _RELOCATIONS and section.info in starts:
            for offset, kind, symbol, addend in struct.iter_unpack("<QIIq", content(section)):
                if kind not in _RELATIVE or symbol not in addresses:
                    raise AssertionError(f"generated code needs {names[symbol]!r} by relocation {kind}")
                place = starts[section.info] + offset
                struct.pack_into("<i", image, place, addresses[symbol] + addend - place)
    return Image(bytes(image), exports)
