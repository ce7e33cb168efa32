"""A STEP file's text (ISO 10303-21): its entities, and the files that an assembly names."""

import re
from collections import defaultdict
from collections.abc import Iterator

from hert.preprocessing.errors import MeshError
from hert.preprocessing.formats.contents import GZIP, ZIP, gunzip, to_utf8, unzip

SUFFIXES = (".step", ".stp", ".p21", ".stpz", ".stepz", ".step.gz", ".stp.gz")
_START = b"ISO-10303-21;"
_HEAD_BYTES = 2**14

# Exporters do not always double a quote inside a string, so only one before `,` or `)` closes it. Possessive
# quantifiers would be the natural way to write this, but Python 3.11.2 matches them wrongly.
_STRING_OR_COMMENT = re.compile(rb"('[^']*(?:'(?:'|(?!\s*[,)]))[^']*)*'?)|/\*.*?(?:\*/|\Z)", re.DOTALL)
_ENTITY = re.compile(rb"#(\d+)=(\w*)\(([^;]*)")
_DOCUMENTS = re.compile(rb"DOCUMENT(?:_FILE|S)\s*\(")  # the second ends ..._WITH_ASSOCIATED_DOCUMENTS
_ESCAPE = re.compile(r"\\X2\\((?:[0-9A-F]{4})+)\\X0\\|\\X\\([0-9A-F]{2})|\\S\\(.)|(?<=.)\\\\|''")
_WITH_DOCUMENTS = "PRODUCT_DEFINITION_WITH_ASSOCIATED_DOCUMENTS"
_STRING = re.compile(rb"'(\d+)'")
# A product, a version of one or a definition of a version: its strings, and the first entity that it uses.
_PRODUCT = re.compile(rb"=PRODUCT(|_DEFINITION(?:_FORMATION\w*|_WITH_\w+)?)\(([^#;]*)#?(\d*)")
_NO_NAME = re.compile(r"Open CASCADE STEP translator.*|ASSEMBLY|COMPOUND|SOLID|SHELL|")  # exporters' defaults


def unpacked(data: memoryview) -> memoryview:
    """`.stpZ` is gzip from some exporters and zip from others, so the first bytes decide."""
    if data[:3] == GZIP:
        data = memoryview(gunzip(data))
    elif data[:4] == ZIP:
        files = [content for content in unzip(data).values() if _is_step(content)]
        if len(files) != 1:
            raise MeshError(f"an archive of {len(files)} STEP files, where one is expected: unpack it first")
        data = memoryview(files[0])
    if not _is_step(data):
        raise MeshError("not a STEP file: it does not start with ISO-10303-21")
    return data


def _is_step(data: bytes | memoryview) -> bool:
    """Comments may come first."""
    return compact(data[:_HEAD_BYTES]).startswith(_START)


def compact(data: bytes | memoryview, strings: list[bytes] | None = None) -> bytes:
    """In upper case, without comments and blanks, and with every string emptied.

    If a list is given, the strings are moved there, and each is replaced by its place in the list.
    """
    pieces = _STRING_OR_COMMENT.split(to_utf8(data))  # every second piece is a string, or None for a comment
    if strings is None:
        pieces[1::2] = [b"''" if string else b"" for string in pieces[1::2]]
    else:
        strings += [(string or b"")[1:-1] for string in pieces[1::2]]
        pieces[1::2] = [b"'%d'" % place if string else b"" for place, string in enumerate(pieces[1::2])]
    return b"".join(pieces).translate(None, b" \t\r\n").upper()


def nameless(data: memoryview) -> tuple[bytes, dict[int, str]]:
    """The compact text, and the name of each product definition that has one, by its entity number."""
    strings: list[bytes] = []
    text = compact(data, strings)
    names, versions, definitions = {}, dict[bytes, bytes](), dict[bytes, bytes]()
    for match in _PRODUCT.finditer(text):
        number = text[text.rfind(b"#", 0, match.start()) + 1 : match.start()]
        if not match[1]:  # its part number and its name, which are often the same
            given = (_decoded(strings[int(place)]) for place in _STRING.findall(match[2])[:2])
            names[number] = " ".join(dict.fromkeys(name for name in given if not _NO_NAME.fullmatch(name)))
        elif number.isdigit():
            (versions if b"FORMATION" in match[1] else definitions)[number] = match[3]
    named = {int(number): names.get(versions.get(version, b"")) for number, version in definitions.items()}
    return _STRING.sub(b"''", text), {number: name for number, name in named.items() if name}


class Entities:
    """The entities of a compact text by number. A complex one, `#1=(A()B())`, has the kind ""."""

    def __init__(self, text: bytes) -> None:
        self.kinds: dict[int, str] = {}
        self.arguments: dict[int, bytes] = {}
        self._numbers = defaultdict(list)
        for match in _ENTITY.finditer(text):
            if match[2] not in (b"CARTESIAN_POINT", b"DIRECTION"):  # most of a file, and never looked up
                number, kind = int(match[1]), match[2].decode()
                self.kinds[number], self.arguments[number] = kind, match[3]
                self._numbers[kind].append(number)

    def uses(self, number: int) -> list[int]:
        """The entities that this one refers to, in the order of its arguments."""
        return [int(used) for used in re.findall(rb"#(\d+)", self.arguments.get(number, b""))]

    def each(self, *kinds: str) -> Iterator[tuple[int, list[int]]]:
        """Every entity of these kinds that refers to others, with what it `uses`."""
        for kind in kinds:
            yield from ((number, used) for number in self._numbers[kind] if (used := self.uses(number)))


def external_parts(data: memoryview) -> dict[int, list[str]]:
    """The names of the files that are attached to each product definition, by its entity number."""
    if _START in bytes(data[:_HEAD_BYTES]) and not _DOCUMENTS.search(data):
        return {}  # the usual case, which costs one quick scan
    strings: list[bytes] = []
    text = compact(data, strings)
    if not _DOCUMENTS.search(text):
        return {}
    entities = Entities(text)
    # A file's name stands in an identification that points to the document, or else in the document itself.
    sources: dict[int, list[int]] = defaultdict(list)
    for number, used in entities.each("APPLIED_EXTERNAL_IDENTIFICATION_ASSIGNMENT"):
        for document in used[2:]:
            sources[document] += [number, used[1]]
    parts: dict[int, list[str]] = defaultdict(list)
    for product, document in _attached_documents(entities):
        arguments = b"".join(entities.arguments.get(number, b"") for number in [*sources[document], document])
        names = [_decoded(strings[int(place)]) for place in _STRING.findall(arguments)]
        best = [name for name in names if name.lower().endswith(SUFFIXES)] or [n for n in names if "." in n]
        parts[product] += [name for name in best[:1] if name not in parts[product]]
    return parts


def named_files(data: memoryview) -> list[str]:
    """Only the STEP files: other attachments, such as drawings, are never opened."""
    parts = external_parts(unpacked(data))
    return [name for names in parts.values() for name in names if name.lower().endswith(SUFFIXES)]


def _attached_documents(entities: Entities) -> Iterator[tuple[int, int]]:
    """(product definition, document) for each way in which exporters link the two."""
    files_of_version = {}
    for product, used in entities.each(_WITH_DOCUMENTS):  # version, context, documents
        files_of_version[used[0]] = used[2:]
        yield from ((product, document) for document in used[2:])
    versions = {used[0]: used[-1] for _, used in entities.each("DOCUMENT_PRODUCT_EQUIVALENCE")}
    for _, (document, *products) in entities.each("APPLIED_DOCUMENT_REFERENCE"):
        for file in files_of_version.get(versions.get(document, 0), [document]):
            yield from ((product, file) for product in products)
    # Or the file is a property that is represented by the product's empty shape.
    uses = dict(entities.each("PROPERTY_DEFINITION", "PRODUCT_DEFINITION_SHAPE"))
    owners = {used[-1]: uses.get(used[0]) for _, used in entities.each("SHAPE_DEFINITION_REPRESENTATION")}
    for _, used in entities.each("PROPERTY_DEFINITION_REPRESENTATION"):
        file, owner = uses.get(used[0], [0])[0], owners.get(used[-1])
        if owner and entities.kinds.get(file) == "DOCUMENT_FILE":
            yield owner[0], file


def _decoded(string: bytes) -> str:
    """A string without the line breaks of the file, and with its escapes undone."""

    def character(match: re.Match[str]) -> str:
        if match[1] or match[2]:
            return bytes.fromhex(match[1] or "00" + match[2]).decode("utf-16-be", "replace")
        return chr(ord(match[3]) % 128 + 128) if match[3] else match[0][0]

    return _ESCAPE.sub(character, string.translate(None, b"\r\n").decode()).strip()
