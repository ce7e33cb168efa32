"""One shell or face -> triangles, with a check that none of its surface went missing."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain

import numpy as np
from OCP.BRep import BRep_Tool
from OCP.BRepBuilderAPI import BRepBuilderAPI_NurbsConvert
from OCP.BRepGProp import BRepGProp
from OCP.BRepMesh import BRepMesh_IncrementalMesh
from OCP.GProp import GProp_GProps
from OCP.ShapeUpgrade import ShapeUpgrade_ShapeDivideAngle
from OCP.TopAbs import TopAbs_FACE, TopAbs_REVERSED
from OCP.TopExp import TopExp_Explorer
from OCP.TopLoc import TopLoc_Location
from OCP.TopoDS import TopoDS, TopoDS_Face, TopoDS_Shape

from hert.preprocessing.formats import limits
from hert.preprocessing.mesh import Mesh, MeshError
from hert.preprocessing.reading.cad.library import open_cascade
from hert.preprocessing.reading.cleaning import checked_indices

_CHORD_ERROR = 0.005  # as a share of each edge's size
_ANGLE = 0.2  # gives a circle 63 sides
_AREA_ERROR = 0.05  # a face whose triangles miss its exact area by a larger share is tessellated again
_LOST_AREA = 0.005  # the share of a file's area that may go missing: real parts have slivers too thin to cut


class Tessellator:
    """Adds up the triangles and the lost area of one file."""

    def __init__(self) -> None:
        self._count, self._area, self._lost = 0, 0.0, 0.0

    def triangles(
        self, shape: TopoDS_Shape, is_hidden: Callable[[TopoDS_Shape], bool]
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """In the shape's own coordinates."""
        shape = shape.Located(TopLoc_Location())
        _tessellate(shape)
        mesh = _joined([self._checked(face) for face in faces_of(shape) if not is_hidden(face)])
        return (mesh.vertices, mesh.faces) if len(mesh.faces) else None

    def check_loss(self) -> None:
        if self._lost > _LOST_AREA * self._area:
            raise MeshError(f"{self._lost / (self._area + self._lost):.1%} of its area cannot be tessellated")

    def _checked(self, face: TopoDS_Face) -> Mesh:
        mesh = self._stored(face)
        area, exact = mesh.area, _exact_area(face)
        for rebuild in _as_spline, _in_sectors:
            if not exact or abs(area - exact) <= _AREA_ERROR * exact:
                break
            with suppress(MeshError), open_cascade():  # a rebuild that fails leaves the face as it was
                rebuilt = rebuild(face)
                _tessellate(rebuilt)
                other = _joined([self._stored(piece) for piece in faces_of(rebuilt)])
                if abs(other.area - exact) < abs(area - exact):
                    mesh, area = other, other.area
        self._area += area
        self._lost += exact if area == 0 else 0
        return mesh

    def _stored(self, face: TopoDS_Face) -> Mesh:
        """The triangles that Open CASCADE keeps with the face."""
        location = TopLoc_Location()
        stored = BRep_Tool.Triangulation_s(face, location)
        if stored is None:
            return _joined([])
        self._count += stored.NbTriangles()
        limits.check_limit(self._count, limits.FACES, "triangles")
        nodes = (stored.Node(number).Coord() for number in range(1, stored.NbNodes() + 1))
        corners = (stored.Triangle(number).Get() for number in range(1, stored.NbTriangles() + 1))
        vertices = np.fromiter(chain.from_iterable(nodes), np.float64).reshape(-1, 3)
        faces = np.fromiter(chain.from_iterable(corners), np.int32).reshape(-1, 3)
        if not location.IsIdentity():
            place = matrix(location)
            vertices = vertices @ place[:3, :3].T + place[:3, 3]
        faces = checked_indices(faces - 1, len(vertices))
        return Mesh(vertices, faces[:, ::-1] if face.Orientation() == TopAbs_REVERSED else faces)


def faces_of(shape: TopoDS_Shape) -> Iterator[TopoDS_Face]:
    explorer = TopExp_Explorer(shape, TopAbs_FACE)
    while explorer.More():
        yield TopoDS.Face(explorer.Current())
        explorer.Next()


def matrix(location: TopLoc_Location) -> np.ndarray:
    place = np.eye(4)
    if not location.IsIdentity():
        transform = location.Transformation()
        place[:3] = [[transform.Value(row, column) for column in (1, 2, 3, 4)] for row in (1, 2, 3)]
    return place


def _tessellate(shape: TopoDS_Shape) -> None:
    BRepMesh_IncrementalMesh(shape, _CHORD_ERROR, isRelative=True, theAngDeflection=_ANGLE)


def _exact_area(face: TopoDS_Face) -> float:
    """0 for a face without a boundary, which is a datum plane or a ready-made mesh."""
    if not face.NbChildren():
        return 0
    properties = GProp_GProps()
    BRepGProp.SurfaceProperties_s(face, properties)
    return abs(properties.Mass())


def _as_spline(face: TopoDS_Face) -> TopoDS_Shape:
    """The mesher drops some cones with a seam opposite their reference direction, but not their splines."""
    return BRepBuilderAPI_NurbsConvert(face, True).Shape()


def _in_sectors(face: TopoDS_Face) -> TopoDS_Shape:
    """Pieces of a third of a turn at most have no seam."""
    divider = ShapeUpgrade_ShapeDivideAngle(2.0, face)
    divider.Perform()
    return divider.Result()


def _joined(meshes: list[Mesh]) -> Mesh:
    vertices, faces, count = [np.empty((0, 3))], [np.empty((0, 3), np.int32)], 0
    for mesh in meshes:
        vertices.append(mesh.vertices)
        faces.append(mesh.faces + count)
        count += len(mesh.vertices)
    return Mesh(np.concatenate(vertices), np.concatenate(faces))
