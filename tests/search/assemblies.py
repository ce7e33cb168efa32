"""Assemblies in each format, from a list of (name, mesh, places)."""

import numpy as np
from OCP.BRepBuilderAPI import BRepBuilderAPI_MakeFace, BRepBuilderAPI_MakePolygon, BRepBuilderAPI_Sewing
from OCP.gp import gp_Pnt, gp_Trsf
from OCP.ShapeFix import ShapeFix_Solid
from OCP.TCollection import TCollection_ExtendedString
from OCP.TDataStd import TDataStd_Name
from OCP.TopLoc import TopLoc_Location
from OCP.TopoDS import TopoDS

from hert.preprocessing.mesh import Mesh
from tests.preprocessing.cad_files import Document
from tests.preprocessing.mesh_files import Gltf, binary_stl, obj, text_stl, zipped
from tests.preprocessing.solid_shapes import together


def baked(parts):
    return [
        (name, Mesh(mesh.vertices @ place[:3, :3].T + place[:3, 3], mesh.faces))
        for name, mesh, places in parts
        for place in places
    ]


def save_stl(path, parts):
    whole = together(*(mesh for _, mesh in baked(parts)))
    path.write_bytes(binary_stl(whole.vertices, whole.faces))


def save_text_stl(path, parts):
    path.write_text(
        "".join(text_stl(mesh.vertices, mesh.faces, name) for name, mesh in baked(parts)), "utf-8"
    )


def save_obj(path, parts):
    objects = (f"o {name}\n{obj(m.vertices, m.faces, first=-len(m.vertices))}" for name, m in baked(parts))
    path.write_text("".join(objects), "utf-8")


def save_glb(path, parts):
    """In metres. A list of meshes gives a primitive each."""
    glb, meshes, nodes = Gltf(), [], []
    for name, mesh, places in parts:
        primitives = [
            {"attributes": {"POSITION": glb.add(one.vertices)}, "indices": glb.add(one.faces.ravel(), "u4")}
            for one in (mesh if isinstance(mesh, list) else [mesh])
        ]
        nodes += [{"mesh": len(meshes), "matrix": place.T.ravel().tolist()} for place in places]
        meshes.append({"name": name, "primitives": primitives})
    root = {"children": list(range(len(nodes))), "scale": [0.001] * 3}
    glb.document |= {"meshes": meshes, "nodes": [*nodes, root], "scenes": [{"nodes": [len(nodes)]}]}
    path.write_bytes(glb.pack())


def save_3mf(path, parts):
    objects, items = "", ""
    for number, (name, mesh, places) in enumerate(parts, 1):
        vertices = "".join(f'<vertex x="{x}" y="{y}" z="{z}"/>' for x, y, z in mesh.vertices)
        triangles = "".join(f'<triangle v1="{a}" v2="{b}" v3="{c}"/>' for a, b, c in mesh.faces)
        objects += f'<object id="{number}" name="{name}"><mesh><vertices>{vertices}</vertices>'
        objects += f"<triangles>{triangles}</triangles></mesh></object>"
        for place in places:
            items += f'<item objectid="{number}" transform="{" ".join(map(str, place[:3].T.ravel()))}"/>'
    model = '<model unit="millimeter" xmlns="http://schemas.microsoft.com/3dmanufacturing/core/2015/02">'
    model += f"<resources>{objects}</resources><build>{items}</build></model>"
    path.write_bytes(zipped({"3D/3dmodel.model": model}))


def save_step(path, parts, name="Machine"):
    """A list of parts in place of a mesh gives a subassembly."""
    document = Document()

    def add(name, content):
        if isinstance(content, list):
            label = document.shapes.NewShape()
            for inner_name, inner, places in content:
                component = add(inner_name, inner)
                for place in places:
                    move = gp_Trsf()
                    move.SetValues(*np.ravel(place[:3]))
                    document.shapes.AddComponent(label, component, TopLoc_Location(move))
        else:
            label = document.add(_solid(content) if isinstance(content, Mesh) else content)
        TDataStd_Name.Set_s(label, TCollection_ExtendedString(name, True))
        return label

    add(name, parts)
    document.save(path)


def _solid(mesh):
    sewing = BRepBuilderAPI_Sewing()
    for corners in mesh.vertices[mesh.faces]:
        outline = BRepBuilderAPI_MakePolygon(*(gp_Pnt(*corner) for corner in corners), True)
        sewing.Add(BRepBuilderAPI_MakeFace(outline.Wire(), True).Face())
    sewing.Perform()
    return ShapeFix_Solid().SolidFromShell(TopoDS.Shell(sewing.SewedShape()))


SAVERS = {
    "binary.stl": save_stl,
    "text.stl": save_text_stl,
    "objects.obj": save_obj,
    "scene.glb": save_glb,
    "build.3mf": save_3mf,
    "machine.step": save_step,
}
