"""A small scene with every kind of texture that MuJoCo draws."""

import io

import mujoco
import numpy as np
from PIL import Image

from support import noise

XML = """
<mujoco>
  <visual><quality shadowsize="128" offsamples="0" numslices="12" numstacks="8"/></visual>
  <asset>
    <texture name="sky" type="skybox" builtin="gradient" rgb1=".2 .4 .9" rgb2=".9 .5 .1" width="64"
             height="64" mark="random" markrgb="1 1 1"/>
    <texture name="floor" type="2d" file="floor.png" colorspace="linear"/>
    <texture name="srgb" type="2d" file="srgb.png" colorspace="sRGB"/>
    <texture name="glass" type="2d" file="glass.png" nchannel="4" colorspace="sRGB"/>
    <texture name="same" type="cube" file="same.png" colorspace="sRGB"/>
    <texture name="faces" type="cube" file="faces.png" gridsize="6 1" gridlayout="RLUDFB"/>
    <texture name="twin" type="cube" file="same.png"/>
    <material name="floor" texture="floor" texrepeat="3 3"/>
    <material name="srgb" texture="srgb"/>
    <material name="glass" texture="glass" rgba="1 1 1 .9"/>
    <material name="same" texture="same"/>
    <material name="faces" texture="faces"/>
    <material name="twin" texture="twin"/>
  </asset>
  <worldbody>
    <light pos="0 -2 4" diffuse="1 1 1"/>
    <camera name="front" pos="0 -3 1.5" xyaxes="1 0 0 0 .3 1"/>
    <geom type="plane" size="3 3 1" material="floor"/>
    <geom type="plane" size=".4 .4 1" pos="-.6 0 1.3" euler="70 0 0" material="srgb"/>
    <geom type="plane" size=".4 .4 1" pos=".6 0 1.3" euler="70 0 0" material="glass"/>
    <geom type="box" size=".3 .3 .3" pos="-.9 0 .4" euler="20 0 40" material="same"/>
    <geom type="box" size=".3 .3 .3" pos="0 0 .4" euler="20 0 40" material="faces"/>
    <body pos=".9 0 .4"><joint name="turn"/><geom size=".35" material="twin"/></body>
  </worldbody>
  <actuator><motor joint="turn"/></actuator>
</mujoco>"""
DISTINCT_TEXTURES = 6


def png(height, width, channels):
    coarse = Image.fromarray(noise(height // 8, width // 8, channels, seed=height))
    file = io.BytesIO()
    coarse.resize((width, height), Image.BILINEAR).save(file, "png")
    return file.getvalue()


FILES = {"floor.png": png(1000, 750, 3), "srgb.png": png(255, 129, 3), "glass.png": png(64, 64, 4),
         "same.png": png(100, 100, 3), "faces.png": png(192, 32, 3)}


def load():
    return mujoco.MjModel.from_xml_string(XML, FILES)


def draw(renderer):
    data = mujoco.MjData(renderer.model)
    mujoco.mj_forward(renderer.model, data)
    renderer.update_scene(data, "front")
    return renderer.render()


def picture(model=None):
    with mujoco.Renderer(model or load(), 120, 160) as renderer:
        return draw(renderer)


def repaint(model, name, seed):
    texture = model.texture(name)
    texture.data[:] = np.random.default_rng(seed).integers(0, 256, texture.data.shape[-1])
    return texture.id
