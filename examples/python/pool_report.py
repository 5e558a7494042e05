"""Prints a daemon's pool, clients and textures, using nothing of Tessera but inspector.proto.

Usage: pool_report.py PROTO_FOLDER SOCKET
Needs grpcio, protobuf, protoc and its grpc_python_plugin.
"""

import importlib
import shutil
import subprocess
import sys
import tempfile
from types import ModuleType
from typing import Any

import grpc  # type: ignore[import]

MIB = 1 << 20
TIMEOUT_SECONDS = 10


def compile_protocol(proto_folder: str) -> tuple[ModuleType, ModuleType]:
    """Gives the modules of the messages and of the service."""
    with tempfile.TemporaryDirectory() as out:
        subprocess.run(
            ["protoc", f"-I{proto_folder}", f"--python_out={out}", f"--grpc_out={out}",
             f"--plugin=protoc-gen-grpc={shutil.which('grpc_python_plugin')}",
             "tessera/v1/inspector.proto"],
            check=True)
        sys.path.insert(0, out)
        return (importlib.import_module("tessera.v1.inspector_pb2"),
                importlib.import_module("tessera.v1.inspector_pb2_grpc"))


def report(messages: ModuleType, daemon: Any) -> None:
    status = daemon.GetStatus(messages.StatusRequest(), timeout=TIMEOUT_SECONDS)
    print(f"pool: {status.pool_bytes / MIB:.1f} of {status.budget_bytes / MIB:.1f} MiB")
    for client in status.clients:
        print(f"client {client.label}: wants {client.wanted_pages} pages")
    request = messages.TexturesRequest()
    while True:
        part = daemon.ListTextures(request, timeout=TIMEOUT_SECONDS)
        for texture in part.textures:
            print(f"texture {texture.name}: {texture.resident_pages} of {texture.pages} pages")
        if not part.HasField("next"):
            break
        request.cursor = part.next


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    messages, service = compile_protocol(sys.argv[1])
    with grpc.insecure_channel(f"unix:{sys.argv[2]}") as channel:
        try:
            report(messages, service.InspectorStub(channel))
        except grpc.RpcError as error:
            sys.exit(f"pool_report.py: {error.details()}")


if __name__ == "__main__":
    main()
