"""The empty presentation that a deck is built on: the company's template, or the report's own."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pptx
from pptx.enum.dml import MSO_THEME_COLOR
from pptx.enum.shapes import PP_PLACEHOLDER as Kind
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.util import Inches

from reportgen.errors import InputError
from reportgen.render import office

TITLES = (Kind.TITLE, Kind.CENTER_TITLE)
BODIES = (Kind.OBJECT, Kind.BODY, Kind.SUBTITLE)
FURNITURE = (Kind.DATE, Kind.FOOTER, Kind.SLIDE_NUMBER, Kind.HEADER)
SETTINGS = {RELATIONSHIP_TYPE.VIEW_PROPS: "viewPr", RELATIONSHIP_TYPE.PRES_PROPS: "presentationPr"}
# The least part of a slide that a body must cover to hold a chart.
LEAST_BODY = 0.2


class Box(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    @classmethod
    def of(cls, shape: Any) -> "Box":
        return cls(shape.left or 0, shape.top or 0, shape.width or 0, shape.height or 0)

    def part(self, left: float = 0, top: float = 0, width: float = 1, height: float = 1) -> "Box":
        sizes = (self.left + left * self.width, self.top + top * self.height, width * self.width, height * self.height)
        return Box(*map(int, sizes))

    def overlap(self, other: "Box") -> int:
        across = min(self.left + self.width, other.left + other.width) - max(self.left, other.left)
        down = min(self.top + self.height, other.top + other.height) - max(self.top, other.top)
        return max(across, 0) * max(down, 0)

    @property
    def area(self) -> int:
        return self.width * self.height


@dataclass(frozen=True)
class Layout:
    """A layout with the placeholders that a slide fills, and the room that all its bodies cover."""

    source: Any
    title: Any
    bodies: list[Any]  # largest first

    @property
    def room(self) -> Box:
        boxes = [box for box in map(Box.of, self.bodies) if 2 * box.area >= Box.of(self.bodies[0]).area]
        left, top = min(box.left for box in boxes), min(box.top for box in boxes)
        right, bottom = max(box.left + box.width for box in boxes), max(box.top + box.height for box in boxes)
        return Box(left, top, right - left, bottom - top)

    @property
    def spare(self) -> int:
        """How many placeholders a slide would have no use for."""
        return sum(shape.placeholder_format.type not in FURNITURE for shape in self.source.placeholders) - 2


@dataclass(frozen=True)
class Master:
    presentation: Any
    cover: Layout
    content: Layout


def open_master(template: Path | None) -> Master:
    if template is None:
        return _master(_own(), "")
    with office.reading_template(template, "PowerPoint", (".pptx", ".potx")) as file:
        return _master(pptx.Presentation(file), template.name)


def _master(presentation: Any, name: str) -> Master:
    """Layouts are told by their placeholders, since companies rename, reorder and translate them."""
    _drop_slides(presentation)
    office.unlink(presentation.part.package, office.PRIVATE_PARTS)
    layouts = list(
        filter(None, (_layout(one) for master in presentation.slide_masters for one in master.slide_layouts))
    )
    whole = presentation.slide_width * presentation.slide_height

    def is_cover(layout: Layout) -> bool:
        kinds = {shape.placeholder_format.type for shape in layout.source.placeholders}
        return bool(kinds & {Kind.CENTER_TITLE, Kind.SUBTITLE}) and Kind.OBJECT not in kinds

    def unfitness(layout: Layout) -> tuple[bool, bool, int, bool]:
        is_text_only = layout.bodies[0].placeholder_format.type != Kind.OBJECT
        return is_cover(layout), layout.room.area < 2 * LEAST_BODY * whole, layout.spare, is_text_only

    roomy = [layout for layout in layouts if layout.room.area >= LEAST_BODY * whole]
    if not roomy:
        raise InputError(f"{name} has no layout with a title and a large text placeholder. Add one to its master.")
    content = min(roomy, key=unfitness)
    return Master(presentation, min(filter(is_cover, layouts), key=lambda one: one.spare, default=content), content)


def _layout(source: Any) -> Layout | None:
    def placed(kinds: tuple[Kind, ...]) -> list[Any]:
        found = [one for one in source.placeholders if one.placeholder_format.type in kinds and Box.of(one).area]
        upright = [one for one in found if not one.element.xpath(".//p:ph[@orient='vert']")]
        return sorted(upright, key=lambda one: (one.placeholder_format.type != Kind.SUBTITLE, -Box.of(one).area))

    titles, bodies = placed(TITLES), placed(BODIES)
    if len(bodies) > 1 and any(one.placeholder_format.type == Kind.OBJECT for one in bodies):
        bodies.sort(key=lambda one: -Box.of(one).area)
    return Layout(source, titles[0], bodies) if titles and bodies else None


def _drop_slides(presentation: Any) -> None:
    """With the sections and shows that list them, and the links that would keep them in the file."""
    lists = "p:sldIdLst/* | p:custShowLst | p:modifyVerifier | p:extLst/*[*[local-name()='sectionLst']]"
    for element in presentation.element.xpath(lists):
        element.getparent().remove(element)
    office.unlink(presentation.part.package, {"slide"})
    for relation in presentation.part.rels.values():
        if relation.reltype in SETTINGS:  # they too may list slides and shows, but PowerPoint wants the parts
            relation.target_part.blob = f"<p:{SETTINGS[relation.reltype]} {nsdecls('p')}/>".encode()


def inherited(placeholder: Any, path: str) -> Any:
    """A setting of a layout's first level of text, such as `a:defRPr/@sz`, wherever it is set."""
    master, is_title = placeholder.part.slide_master.element, placeholder.placeholder_format.type in TITLES
    kind = "title" if is_title else "body"
    found = [
        *placeholder.element.xpath(f".//a:lvl1pPr/{path}"),
        *master.xpath(f".//p:sp[.//p:ph[@type='{kind}']]//a:lvl1pPr/{path}"),
        *master.xpath(f"p:txStyles/p:{kind}Style/a:lvl1pPr/{path}"),
    ]
    return found[0] if found else None


def _own() -> Any:
    """The library's 4:3 starter, made wide and given the report's look."""
    presentation: Any = pptx.Presentation()
    presentation.slide_width, presentation.slide_height = 12_192_000, 6_858_000
    presentation.element.sldSz.attrib.pop("type")
    master = presentation.slide_master
    cover, _, *others = master.slide_layouts
    for layout in others:
        master.slide_layouts.remove(layout)
    office.restyle_theme(master.part.part_related_by(RELATIONSHIP_TYPE.THEME))
    inches = [(0.55, 0.3, 12.23, 1.1), (0.55, 1.5, 12.23, 5.35)]
    inches += [(0.55, 6.95, 2.5, 0.35), (3.2, 6.95, 6.9, 0.35), (10.28, 6.95, 2.5, 0.35)]
    cover_title, subtitle, *_ = cover.placeholders
    places = [*zip(master.placeholders, inches, strict=True)]
    for shape, box in [*places, (cover_title, (0.8, 1.6, 11.7, 2.2)), (subtitle, (0.8, 4, 11.7, 2.7))]:
        shape.left, shape.top, shape.width, shape.height = map(Inches, box)
    for owner, place, size, colour, font, gap in (
        (master, ".//p:titleStyle", 28, "accent1", "mj", 0),
        (master, ".//p:bodyStyle", 20, "tx1", "mn", 10),
        (cover_title, ".//a:lstStyle", 42, "bg1", "mj", 0),
        (subtitle, ".//a:lstStyle", 20, "bg1", "mn", 4),
    ):
        owner.element.xpath(place)[0][:1] = [
            parse_xml(
                f'<a:lvl1pPr {nsdecls("a")} marL="0" indent="0" algn="l"><a:spcBef><a:spcPts val="{gap}00"/></a:spcBef>'
                f'<a:buNone/><a:defRPr sz="{size}00" b="{int(font == "mj")}"><a:solidFill><a:schemeClr val="{colour}"/>'
                f'</a:solidFill><a:latin typeface="+{font}-lt"/></a:defRPr></a:lvl1pPr>'
            )
        ]
    cover_title.element.xpath(".//a:bodyPr")[0].set("anchor", "b")
    cover.background.fill.solid()
    cover.background.fill.fore_color.theme_color = MSO_THEME_COLOR.ACCENT_1
    return presentation
