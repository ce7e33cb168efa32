"""Why a mesh could not be used: a fault of the file, or of the machine."""


class MeshError(Exception):
    """Why one mesh cannot be used. The message is the cause alone; the caller adds the file's name."""


class MachineError(Exception):
    """The machine is at fault and the file may be sound, so this is never stored as a rejection."""


class UnopenedError(MachineError, MeshError):
    """The file cannot be opened now. Code that stores rejections must catch MachineError first."""
