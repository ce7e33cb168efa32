// Dark lines along a part's edges and silhouette, as in a drawing. They are found in the picture, where the
// normal or the depth jumps, because the triangles of a marked surface do not share their edges.

import * as three from "../three/three.min.js";

const vertexShader = "void main() { gl_Position = vec4(position.xy, 0, 1); }";
const fragmentShader = `
uniform sampler2D normals, depths;
uniform float jump;

bool breaks(ivec2 at, ivec2 step) {
  vec3 turn = texelFetch(normals, at + step, 0).xyz - texelFetch(normals, at - step, 0).xyz;
  // The second difference is zero on a plane, however steeply that is seen.
  float bend = texelFetch(depths, at + step, 0).x + texelFetch(depths, at - step, 0).x - 2.0 * texelFetch(depths, at, 0).x;
  return length(turn) > 0.3 || abs(bend) > jump;
}

void main() {
  ivec2 at = clamp(ivec2(gl_FragCoord.xy), ivec2(1), textureSize(normals, 0) - 2);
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
