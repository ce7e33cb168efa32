"""Files that may hold shapes and are not read, so that users can be told what was left out."""

import re

_KINDS = {
    "SolidWorks": "sldprt sldasm sldlfp",
    "CATIA": "catpart catproduct catshape cgr 3dxml model",
    "Inventor": "ipt iam",
    "Creo, NX or Solid Edge": "prt asm",
    "Creo": "neu xpr xas pvz",
    "Solid Edge": "par psm pwd",
    "Fusion": "f3d f3z",
    "FreeCAD": "fcstd",
    "Rhino": "3dm",
    "SketchUp": "skp",
    "AutoCAD": "dwg dxf dwf dwfx",
    "MicroStation": "dgn",
    "Revit": "rvt rfa",
    "Navisworks": "nwd nwc",
    "SpaceClaim": "scdoc scdocx rsdoc",
    "Alibre": "ad_prt ad_asm ad_smp",
    "IronCAD": "ic3d",
    "KOMPAS": "m3d a3d",
    "ZW3D": "z3 z3prt z3asm",
    "Shapr3D": "shapr",
    "SolveSpace": "slvs",
    "OpenSCAD": "scad",
    "eDrawings": "eprt easm",
    "Parasolid": "x_t x_b xmt_txt xmt_bin",
    "ACIS": "sat sab smt smb",
    "JT": "jt",
    "IFC": "ifc ifczip",
    "STEP XML": "stpx stpxz",
    "VDA-FS": "vda",
    "Blender": "blend",
    "3ds Max": "max 3ds",
    "Maya": "ma mb",
    "Cinema 4D": "c4d",
    "FBX": "fbx",
    "COLLADA": "dae",
    "USD": "usd usda usdc usdz",
    "VRML or X3D": "wrl wrz vrml x3d x3db x3dv x3dz",
    "AMF": "amf",
    "other 3D": "abc drc lwo prc u3d vtk vtp vtu msh xbf ztl",
    "point cloud": "e57 las laz pcd",
    "archive": "zip 7z rar tar tgz tbz2 txz gz bz2 xz zst",
}
_KIND_OF = {ending: kind for kind, endings in _KINDS.items() for ending in endings.split()}
_CREO_VERSION = re.compile(r"\.(?:prt|asm|neu|xpr|xas)\.\d+$")  # Creo numbers every save: `shaft.prt.3`


def unread_kind(name: str) -> str | None:
    """The system or format that a file of this name is from, if it is one that we do not read."""
    if _CREO_VERSION.search(name.lower()):
        return "Creo"
    _, dot, ending = name.lower().rpartition(".")
    return _KIND_OF.get(ending) if dot else None
