// Dark lines along a part's edges and silhouette, as in a drawing. They are found in the picture, where the
// normal or the depth jumps, because the triangles of a marked surface do not share their edges.

import * as three from "../three/three.min.js";

const vertexShader = "void main() { gl_Position = vec4(position.xy, 0, 1); }";
const fragmentShader = `
uniform sampler2D normals, depths;
uniform float jump;

// Each test must hold one and two pixels away, so that a crack between triangles is not taken for an edge.
bool breaks(ivec2 at, ivec2 step) {
  vec2 turn, before, after;
  for (int far = 0; far < 2; far++) {
    ivec2 back = at - (far + 1) * step, on = at + (far + 1) * step;
    turn[far] = distance(texelFetch(normals, back, 0).xyz, texelFetch(normals, on, 0).xyz);
    before[far] = texelFetch(depths, back, 0).x;
    after[far] = texelFetch(depths, on, 0).x;
  }
  // On a plane, however steeply it is seen, the slope across the pixel is that on either side of it.
  vec2 across = (after - before) / vec2(2, 4);
  vec2 bend = min(abs(across - (before.x - before.y)), abs(across - (after.y - after.x)));
  return min(turn.x, turn.y) > 0.3 || min(bend.x, bend.y) > jump;
}

void main() {
  ivec2 at = clamp(ivec2(gl_FragCoord.xy), ivec2(2), textureSize(normals, 0) - 3);
  if (!breaks(at, ivec2(1, 0)) && !breaks(at, ivec2(0, 1))) discard;
  gl_FragColor = vec4(0.1, 0.12, 0.15, 0.75);
}`;

// Gives a function of `paint(material, target)`, which draws the scene, and of the least step in depth that is an edge.
export function createOutlines(renderer) {
  const target = new three.WebGLRenderTarget(1, 1, { depthTexture: new three.DepthTexture() });
  const normals = new three.MeshNormalMaterial({ flatShading: true, side: three.DoubleSide });
  const uniforms = { normals: { value: target.texture }, depths: { value: target.depthTexture }, jump: {} };
  const lines = new three.FullScreenQuad(
    new three.ShaderMaterial({ uniforms, vertexShader, fragmentShader, transparent: true, depthTest: false }),
  );
  return (paint, jump) => {
    target.setSize(renderer.domElement.width, renderer.domElement.height);
    paint(normals, target);
    uniforms.jump.value = jump;
    renderer.setRenderTarget(null);
    renderer.setViewport(0, 0, target.width, target.height);
    lines.render(renderer);
  };
}
