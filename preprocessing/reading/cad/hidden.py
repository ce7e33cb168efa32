"""Which entities of a STEP file its author has hidden: bodies, surfaces, layers and assembly components."""

from collections import Counter
from collections.abc import Iterator

from hert.preprocessing.formats.step_text import Entities

COMPONENT = "NEXT_ASSEMBLY_USAGE_OCCURRENCE"
_LAYER = "PRESENTATION_LAYER_ASSIGNMENT"
_STYLE_IN_CONTEXT = "PRESENTATION_STYLE_BY_CONTEXT"


def hidden_entities(entities: Entities) -> set[int]:
    """CONTEXT_DEPENDENT_INVISIBILITY is passed over, as it hides things in one saved view only."""
    invisible = {item for _, items in entities.each("INVISIBILITY") for item in items}
    layers = dict(entities.each(_LAYER))
    on_shown_layer = {item for layer, items in layers.items() if layer not in invisible for item in items}
    on_hidden_layer = {item for layer in invisible for item in layers.get(layer, ())}
    components = _Components(entities)
    hidden = set()
    for item in (invisible - layers.keys()) | (on_hidden_layer - on_shown_layer):
        is_styled = entities.kinds.get(item, "").endswith("STYLED_ITEM")
        hidden.update(_styled(entities, item, components) if is_styled else [components.of(item) or item])
    # A solid stays whole unless all of its faces are hidden: Creo puts single features on hidden layers.
    for _, faces in entities.each("CLOSED_SHELL"):
        if not hidden.issuperset(faces):
            hidden.difference_update(faces)
    return hidden


class _Components:
    """A style names the use of a part in an assembly through any of the entities that describe that use."""

    def __init__(self, entities: Entities) -> None:
        self._ends = dict(entities.each(COMPONENT))  # assembly, part
        self._uses = Counter(ends[-1] for ends in self._ends.values())
        self._described = {number: number for number in self._ends}
        for shape, used in entities.each("PRODUCT_DEFINITION_SHAPE"):
            self._link(shape, used[0])
        for _, used in entities.each("CONTEXT_DEPENDENT_SHAPE_REPRESENTATION"):
            self._link(used[0], used[-1])
        for _, used in entities.each("SHAPE_DEFINITION_REPRESENTATION"):
            self._link(used[-1], used[0])

    def of(self, number: int) -> int | None:
        return self._described.get(number)

    def innermost(self, path: set[int]) -> Iterator[int]:
        """The end of a path down the assembly, unless other copies of a subassembly on the way share it."""
        assemblies = {self._ends[component][0] for component in path}
        for component in path:
            if self._ends[component][-1] not in assemblies:
                above = [self._ends[other][-1] for other in path if other != component]
                yield from [component] if all(self._uses[part] == 1 for part in above) else []

    def _link(self, number: int, to: int) -> None:
        if to in self._described:
            self._described[number] = self._described[to]


def _styled(entities: Entities, styled_item: int, components: _Components) -> list[int]:
    """What a styled item stands for: its item everywhere, or, if it has a context, one copy of it."""
    used = entities.uses(styled_item)
    styles = [number for number in used if entities.kinds.get(number, "").startswith("PRESENTATION_STYLE")]
    # The arguments are the styles, the item, a styled item that this one overrides, and the contexts.
    items = used[len(styles) :]
    in_context = [style for style in styles if entities.kinds[style] == _STYLE_IN_CONTEXT]
    contexts = items[2:] + [number for style in in_context for number in entities.uses(style)[-1:]]
    if path := [component for context in contexts if (component := components.of(context))]:
        return list(components.innermost(set(path)))
    if contexts:
        return [context for context in contexts[-1:] if entities.kinds.get(context) == "MAPPED_ITEM"]
    return items[:1]
