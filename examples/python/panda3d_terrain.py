"""Renders terrain.py's terrain from several processes. Usage: panda3d_terrain.py [PROCESSES]"""

from typing import Any

import numpy as np
from direct.showbase.ShowBase import ShowBase
from panda3d import core

import terrain
import tessera

GRID = 257
RELIEF = 0.08  # The terrain is 1 wide, so a position is also its texture coordinate.
VERTEX = """#version 450
uniform mat4 p3d_ModelViewProjectionMatrix;
in vec4 p3d_Vertex;
out vec2 uv;
void main() {
  uv = p3d_Vertex.xy;
  gl_Position = p3d_ModelViewProjectionMatrix * p3d_Vertex;
}"""
FRAGMENT = """
uniform int terrain;
in vec2 uv;
out vec4 color;
TESSERA_EARLY_DEPTH
void main() {
  vec3 ground = tessera_sample(uint(terrain), 0u, uv).rgb;
  float clear = exp(-3 / (gl_FragCoord.w * gl_FragCoord.w));
  color = vec4(pow(mix(vec3(0.5, 0.65, 0.9), ground, clear), vec3(1 / 2.2)), 1);
}"""


def make_ground() -> Any:
    x, y = np.meshgrid(np.linspace(-0.7, 1.3, GRID), np.linspace(0.3, 1.5, GRID))
    z = terrain.height(x[0], y[:, 0], GRID // 2).clip(terrain.LEVELS[2]) * RELIEF
    vertices = core.GeomVertexData("ground", core.GeomVertexFormat.get_v3(), core.Geom.UH_static)
    vertices.modify_array_handle(0).copy_data_from(np.dstack([x, y, z]).astype(np.float32))
    corners = np.arange(GRID * GRID).reshape(GRID, GRID)[:-1, :-1, np.newaxis]
    triangles = core.GeomTriangles(core.Geom.UH_static)
    triangles.set_index_type(core.Geom.NT_uint32)
    triangles.modify_vertices().modify_handle().copy_data_from(
        (corners + [0, 1, GRID, 1, GRID + 1, GRID]).astype(np.uint32))
    geometry = core.Geom(vertices)
    geometry.add_primitive(triangles)
    node = core.GeomNode("ground")
    node.add_geom(geometry)
    return node


def render(number: int) -> None:
    core.load_prc_file_data("", "win-size 640 360\naudio-library-name null\ngl-version 4 5")
    base = ShowBase(windowType="offscreen")
    base.set_background_color(0.73, 0.82, 0.95, 1)
    base.camLens.set_near_far(0.001, 3)
    base.camLens.set_fov(70)
    base.camera.set_pos_hpr((0.3, 0.4, 0.06), (40 - 25 * number, -20, 0))
    base.graphicsEngine.render_frame()  # Makes Panda3D's context current.

    with tessera.Client() as client:
        ground = base.render.attach_new_node(make_ground())
        ground.set_shader(core.Shader.make(core.Shader.SL_GLSL, VERTEX,
                                           "#version 450\n" + client.shader_source() + FRAGMENT))
        ground.set_shader_input("terrain", client.open_named("terrain").index)
        # Panda3D insists on a buffer of its own for each storage block, and binds it once. A node
        # with the same shader is drawn first, and puts Tessera's back.
        for block in ("TesseraRecords", "TesseraTable", "TesseraMarks", "TesseraLeases"):
            ground.set_shader_input(block, core.ShaderBuffer(block, 4096, core.Geom.UH_static))
        binder = core.CallbackNode("binder")
        binder.draw_callback = core.PythonCallbackObject(lambda _: client.bind())
        ground.attach_new_node(binder).set_bin("background", 0)
        client.render_exact(base.graphicsEngine.render_frame, timeout=120)
    base.win.save_screenshot(f"panda3d-{number}.png")
    base.destroy()


if __name__ == "__main__":
    terrain.show_in_processes(render)
