// One or two surfaces side by side under one camera, turned by pointer or keys. Z is up.

import * as three from "../three/three.min.js";
import { createOutlines } from "./outlines.js";

const DISTANCE = 4; // of the camera; each surface is drawn inside a ball of radius 1
const START = new three.Vector3(0.433, -0.75, 0.5); // the way to the camera, as in the thumbnails
const ONE_SCALE_UP_TO = 3; // a part that is smaller than the other by more than this is enlarged to be seen
const [TURN, MOVE, ZOOM] = [Math.PI / 12, 20, 1.25]; // for one press of a key
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

// The triangles with this mark.
function geometryOf({ corners, marks }, mark) {
  const kept = marks ? corners.filter((_, at) => marks[Math.floor(at / 9)] === mark) : mark ? [] : corners;
  return new three.BufferGeometry().setAttribute(
    "position",
    new three.BufferAttribute(Float32Array.from(kept), 3),
  );
}

// The smallest ball about the centre of the surfaces' box.
function ballAround(surfaces) {
  const [box, point] = [new three.Box3(), new three.Vector3()];
  for (const { corners } of surfaces) box.union(new three.Box3().setFromArray(corners));
  const ball = new three.Sphere(box.getCenter(new three.Vector3()), 0);
  for (const { corners } of surfaces) {
    for (let at = 0; at < corners.length; at += 3) {
      ball.radius = Math.max(ball.radius, point.fromArray(corners, at).distanceTo(ball.center));
    }
  }
  return ball;
}

function ballsFor(surfaces, aligned) {
  const own = surfaces.map((surface) => ballAround([surface]));
  const radii = own.map(({ radius }) => radius);
  const together = aligned && Math.max(...radii) < ONE_SCALE_UP_TO * Math.min(...radii);
  return together ? own.fill(ballAround(surfaces)) : own;
}

// `drawn` is called after each picture, for what is laid over it.
export function createViewer(canvas, drawn) {
  const renderer = new three.WebGLRenderer({ canvas, alpha: true });
  const outline = createOutlines(renderer);
  const [scene, camera] = [new three.Scene(), new three.OrthographicCamera(-1, 1, 1, -1, 0, 2 * DISTANCE)];
  const [sky, lamp] = [
    new three.HemisphereLight(0xffffff, 0x707070, 1.5),
    new three.DirectionalLight(0xffffff, 1.7),
  ];
  sky.position.set(0, 0, 1);
  lamp.position.set(-0.5, 0.8, 1);
  scene.add(sky, camera.add(lamp, lamp.target));
  camera.up.set(0, 0, 1);
  renderer.autoClear = false;
  const controls = new three.OrbitControls(camera, canvas);
  Object.assign(controls, { minZoom: 0.3, maxZoom: 200 });
  const materials = [0, 1, 2].map(
    () => new three.MeshLambertMaterial({ flatShading: true, side: three.DoubleSide }),
  );
  let groups = []; // one for each pane
  let frame = 0;

  function paint(material, target) {
    const width = Math.floor(canvas.width / groups.length);
    scene.overrideMaterial = material;
    renderer.setRenderTarget(target);
    renderer.clear();
    for (const [pane, shown] of groups.entries()) {
      for (const group of groups) group.visible = group === shown;
      renderer.setViewport(pane * width, 0, width, canvas.height);
      target?.viewport.set(pane * width, 0, width, canvas.height);
      renderer.setRenderTarget(target);
      renderer.render(scene, camera);
    }
  }

  function draw() {
    frame = 0;
    const [width, height] = [canvas.clientWidth / groups.length, canvas.clientHeight];
    if (!groups.length || !width) return;
    // Two pixels or more for each of the page's smooth the lines.
    const density = Math.max(devicePixelRatio, 2);
    const pixels = [canvas.clientWidth, height].map((side) => Math.round(side * density));
    if (pixels[0] !== canvas.width || pixels[1] !== canvas.height) renderer.setSize(...pixels, false);
    const unit = 1.06 / Math.min(width, height);
    Object.assign(camera, {
      left: -width * unit,
      right: width * unit,
      top: height * unit,
      bottom: -height * unit,
    });
    camera.updateProjectionMatrix();
    controls.panSpeed = groups.length; // the controls take the canvas for one pane
    paint(null, null);
    outline(paint, 0.001 / camera.zoom);
    drawn();
  }

  const redraw = () => (frame ||= requestAnimationFrame(draw));

  function lookAt(point, zoom, direction = camera.position.clone().sub(controls.target).normalize()) {
    controls.target.copy(point);
    camera.position.copy(point).addScaledVector(direction, DISTANCE);
    camera.zoom = Math.min(Math.max(zoom, controls.minZoom), controls.maxZoom);
    controls.update();
    redraw();
  }

  function press(key, shifted) {
    const [across, down] = ARROWS[key] ?? [];
    if (key === "0") lookAt(new three.Vector3(), 1, START);
    else if (key === "+" || key === "=") lookAt(controls.target, camera.zoom * ZOOM);
    else if (key === "-") lookAt(controls.target, camera.zoom / ZOOM);
    else if (across === undefined) return false;
    else if (shifted) controls.pan(across * MOVE, down * MOVE);
    else if (across) controls.rotateLeft(across * TURN);
    else controls.rotateUp(down * TURN);
    return true;
  }

  controls.addEventListener("change", redraw);
  canvas.addEventListener("webglcontextrestored", redraw);
  canvas.addEventListener("keydown", (event) => {
    const browsers = event.ctrlKey || event.metaKey || event.altKey; // its own zoom, and Back
    if (!browsers && press(event.key, event.shiftKey)) event.preventDefault();
  });
  new ResizeObserver(redraw).observe(canvas);
  const placed = (pane, point) => groups[pane].localToWorld(new three.Vector3(...point));

  return {
    press,

    // A surface is { corners, marks }. `aligned` says that the surfaces share one frame.
    show(surfaces, aligned) {
      for (const group of groups)
        for (const mesh of group.removeFromParent().children) mesh.geometry.dispose();
      groups = ballsFor(surfaces, aligned).map(({ center, radius }, pane) => {
        const meshes = materials.map(
          (material, mark) => new three.Mesh(geometryOf(surfaces[pane], mark), material),
        );
        const group = new three.Group().add(...meshes);
        group.scale.setScalar(1 / radius);
        group.position.copy(center).divideScalar(-radius);
        return group;
      });
      scene.add(...groups);
      press("0");
    },

    // `colours` has one for each mark. With `through`, the unmarked surface hides nothing.
    setLook(colours, through) {
      for (const [mark, material] of materials.entries()) material.color.set(colours[mark]);
      Object.assign(materials[0], { transparent: through, opacity: through ? 0.2 : 1, depthWrite: !through });
      materials[0].needsUpdate = true;
      redraw();
    },

    // Where a point of a pane's surface is seen, from -1 to 1 across and up.
    seen: (pane, point) => placed(pane, point).project(camera),

    // How many of the page's pixels one unit of a pane's surface takes.
    pixels: (pane) =>
      (groups[pane].scale.x * camera.zoom * canvas.clientHeight) / (camera.top - camera.bottom),

    closeUp: (pane, point, width) =>
      lookAt(placed(pane, point), Math.max(0.4 / (width * groups[pane].scale.x), 1)),
  };
}
