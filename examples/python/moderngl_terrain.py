"""Renders terrain.py's terrain from several processes. Usage: moderngl_terrain.py [PROCESSES]"""

import moderngl
from PIL import Image

import terrain
import tessera

SIZE = (640, 360)
VERTEX = """#version 450
out vec2 screen;
void main() {
  screen = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 4 - 1;
  gl_Position = vec4(screen, 0, 1);
}"""
FRAGMENT = """
uniform uint terrain;
uniform vec3 eye;
in vec2 screen;
out vec4 color;
void main() {
  vec3 ray = vec3(screen.x, 1, screen.y * 0.56 - 0.4);
  float far = eye.z / max(-ray.z, 1e-4);
  vec3 ground = tessera_sample(terrain, 0u, eye.xy + ray.xy * far).rgb;
  color = vec4(pow(mix(vec3(0.5, 0.65, 0.9), ground, exp(-far * far * 3)), vec3(1 / 2.2)), 1);
}"""


def render(number: int) -> None:
    gl = moderngl.create_context(450, standalone=True, backend="egl")
    target = gl.simple_framebuffer(SIZE)
    target.use()
    with tessera.Client() as client:
        program = gl.program(vertex_shader=VERTEX,
                             fragment_shader="#version 450\n" + client.shader_source() + FRAGMENT)
        program["terrain"] = client.open_named("terrain").index
        program["eye"] = (0.305, 0.425, 0.04 / 3 ** number)
        screen = gl.vertex_array(program, [])
        screen.vertices = 3
        client.render_exact(screen.render, timeout=120)
    Image.frombytes("RGB", SIZE, target.read(), "raw", "RGB", 0, -1).save(f"moderngl-{number}.png")


if __name__ == "__main__":
    terrain.show_in_processes(render)
