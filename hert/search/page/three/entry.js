// What the page uses of three.js. README.md says how three.min.js is made from this file.
export {
  Box3,
  BufferAttribute,
  BufferGeometry,
  DepthTexture,
  DirectionalLight,
  DoubleSide,
  Group,
  HemisphereLight,
  Mesh,
  MeshLambertMaterial,
  MeshNormalMaterial,
  OrthographicCamera,
  Scene,
  ShaderMaterial,
  Sphere,
  Vector3,
  WebGLRenderer,
  WebGLRenderTarget,
} from "three";
export { OrbitControls } from "three/addons/controls/OrbitControls.js";
export { FullScreenQuad } from "three/addons/postprocessing/Pass.js";
