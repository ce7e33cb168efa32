// Draws triangles with flat shading, and turns them by pointer or keys. Z is up.

const VERTEX = `#version 300 es
in vec3 corner;
uniform vec2 turn, scale;
out vec3 seen;
void main() {
  vec3 right = vec3(cos(turn.x), sin(turn.x), 0);
  vec3 back = vec3(sin(turn.x) * cos(turn.y), -cos(turn.x) * cos(turn.y), sin(turn.y));
  seen = corner * mat3(right, cross(back, right), back);
  gl_Position = vec4(seen.xy * scale, -seen.z, 1);
}`;

// The normal comes from the screen's derivatives, so it faces the viewer however a triangle is wound.
const FRAGMENT = `#version 300 es
precision highp float;
in vec3 seen;
out vec4 colour;
void main() {
  vec3 normal = normalize(cross(dFdx(seen), dFdy(seen)));
  float light = 0.55 * max(dot(normal, normalize(vec3(-0.45, 0.7, 0.55))), 0.0) + 0.3 * normal.z;
  colour = vec4(vec3(0.62, 0.74, 0.92) * (0.3 + light), 1);
}`;

const START = [Math.PI / 6, Math.PI / 6];
const KEYS = { ArrowLeft: [-15, 0], ArrowRight: [15, 0], ArrowUp: [0, -15], ArrowDown: [0, 15] };

// Returns a function that shows a Float32Array of corners, or null where the browser has no WebGL 2.
export function createViewer(canvas) {
  const gl = canvas.getContext("webgl2");
  if (!gl) return null;
  const program = gl.createProgram();
  for (const [kind, source] of [[gl.VERTEX_SHADER, VERTEX], [gl.FRAGMENT_SHADER, FRAGMENT]]) {
    const shader = gl.createShader(kind);
    gl.shaderSource(shader, source);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.bindAttribLocation(program, 0, "corner");
  gl.linkProgram(program);
  gl.useProgram(program);
  gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
  gl.enableVertexAttribArray(0);
  gl.vertexAttribPointer(0, 3, gl.FLOAT, false, 0, 0);
  gl.enable(gl.DEPTH_TEST);

  let count = 0, zoom = 1, turn = START;

  function draw() {
    const width = Math.round(canvas.clientWidth * devicePixelRatio);
    const height = Math.round(canvas.clientHeight * devicePixelRatio);
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const side = Math.min(width, height) * zoom;
    gl.viewport(0, 0, width, height);
    gl.uniform2fv(gl.getUniformLocation(program, "turn"), turn);
    gl.uniform2f(gl.getUniformLocation(program, "scale"), side / width, side / height);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.drawArrays(gl.TRIANGLES, 0, count);
  }

  function drag(across, down) {
    turn = [turn[0] - across / 100, turn[1] + down / 100];
    draw();
  }

  canvas.addEventListener("pointerdown", (event) => canvas.setPointerCapture(event.pointerId));
  canvas.addEventListener("pointermove", (event) => {
    if (canvas.hasPointerCapture(event.pointerId)) drag(event.movementX, event.movementY);
  });
  canvas.addEventListener("keydown", (event) => {
    if (!(event.key in KEYS)) return;
    event.preventDefault();
    drag(...KEYS[event.key]);
  });
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    zoom = Math.min(Math.max(zoom * 1.15 ** -Math.sign(event.deltaY), 0.5), 30);
    draw();
  });
  new ResizeObserver(draw).observe(canvas);

  return (corners) => {
    let radius = 0;
    for (let i = 0; i < corners.length; i += 3) {
      radius = Math.max(radius, Math.hypot(corners[i], corners[i + 1], corners[i + 2]));
    }
    gl.bufferData(gl.ARRAY_BUFFER, corners, gl.STATIC_DRAW);
    [count, zoom, turn] = [corners.length / 3, 0.95 / radius, START];
    draw();
  };
}
